"""Learning curves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rrl.errors import InputError, unknown
from rrl.kernels.base import Array
from rrl.plots.averages import AVERAGES, bootstrap_band
from rrl.plots.figures import line_style, panels
from rrl.runs.folder import main_score
from rrl.runs.groups import Group, differing, split
from rrl.runs.run import Row, Run

MAX_POINTS = 400
_AXIS_TITLES = {
    "episode": "training episodes",
    "steps": "training steps",
    "seconds": "training seconds",
    "optimal": "share solved in the fewest steps",
    "solved": "share solved",
    "return": "mean return",
}


def save_curves(
    groups: Sequence[Group],
    path: Path,
    x: str = "episode",
    y: str | None = None,
    average: str = "mean",
    by: Sequence[str] | None = None,
) -> None:
    """A line for each group with a band over its seeds, in a panel for each value of `by`."""
    y = y or main_score([curve for group in groups for curve in group.curves])
    if by is None:
        by = [name for name in differing(groups) if name in ("goal", "env.id")]
    parts = split(groups, by)
    names = list(dict.fromkeys(name for part in parts.values() for name in differing(part)))
    order = list(split(groups, names))
    with panels(path, len(parts), sharey=True) as all_axes:
        lines = {}
        for axes, (title, part) in zip(all_axes, parts.items(), strict=True):
            for label, alike in split(part, names).items():
                curves = [curve for group in alike for curve in group.curves]
                style = line_style(order.index(label))
                lines[label] = draw_average(axes, *aligned(curves, x, y), average, style)
            axes.set_title(title)
            label_axes(axes, x, y)
        if len(order) > 1:
            handles = [lines[label] for label in order]
            all_axes[0].figure.legend(handles, order, loc="outside right center", fontsize="small")


def save_run_picture(run: Run, path: Path) -> None:
    """One run's curve, with each share that its environment can score."""
    score = main_score([run.curve])
    names = ["optimal", "solved"] if score == "optimal" else [score]
    task = f"goal {run.config.goal}" if run.config.goal else run.config.env.id
    with panels(path) as (axes,):
        for number, name in enumerate(names):
            points = [(row["episode"], row[name]) for row in run.curve if row[name] is not None]
            axes.plot(*np.reshape(points, (-1, 2)).T, marker=".", label=name, **line_style(number))
        axes.set_title(f"{run.config.agent}, {task}")
        label_axes(axes, "episode", score)
        if len(names) > 1:
            axes.set_ylabel("share of test states")
            axes.legend(loc="lower right")


def draw_average(axes: Any, xs: Array, ys: Array, average: str, style: dict[str, Any]) -> Any:
    """`ys` has a row for each seed."""
    statistic = AVERAGES[average]
    if len(ys) > 1:
        low, high = bootstrap_band(ys, statistic, np.random.default_rng(0))
        axes.fill_between(xs, low, high, color=style["color"], alpha=0.15, linewidth=0)
    return axes.plot(xs, statistic(ys), **{"marker": "o" if len(xs) == 1 else "", **style})[0]


def label_axes(axes: Any, x: str, y: str) -> None:
    axes.set_xlabel(_AXIS_TITLES.get(x, x))
    if axes.get_subplotspec().is_first_col():
        axes.set_ylabel(_AXIS_TITLES.get(y, y))
    if y.endswith(("optimal", "solved")):
        axes.set_ylim(-0.02, 1.02)
    axes.grid(True)


def aligned(curves: Sequence[Sequence[Row]], x: str, y: str) -> tuple[Array, Array]:
    """Curves interpolated on common points, as far as all of them reach."""
    series = []
    for curve in curves:
        for name in (x, y):
            if name not in curve[0]:
                raise unknown("column", name, curve[0])
        points = [(row[x], row[y]) for row in curve if row[x] is not None and row[y] is not None]
        if not points:
            raise InputError(f"a run has no values of {y}; choose another column with --y")
        series.append(np.array(points, dtype=float).T)
    xs = np.unique(np.concatenate([own for own, _ in series]))
    xs = xs[xs <= min(own[-1] for own, _ in series)]
    if len(xs) > MAX_POINTS:
        xs = np.linspace(xs[0], xs[-1], MAX_POINTS)
    return xs, np.array([np.interp(xs, *points) for points in series])

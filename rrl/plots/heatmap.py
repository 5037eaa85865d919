"""The final score over two settings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rrl.errors import InputError
from rrl.plots.averages import AVERAGES
from rrl.plots.curves import aligned
from rrl.plots.figures import panels
from rrl.runs.folder import main_score
from rrl.runs.groups import Group, differing, split


def save_heatmap(
    groups: Sequence[Group],
    path: Path,
    across: str = "exp",
    up: str = "rbf",
    y: str | None = None,
    average: str = "mean",
) -> None:
    """A panel for each combination of the other settings. Cells without runs stay blank."""
    if across == up:
        raise InputError("a heat map needs two different settings")
    y = y or main_score([curve for group in groups for curve in group.curves])
    split(groups, [across, up])  # refuses unknown names
    parts = split(groups, [name for name in differing(groups) if name not in (across, up)])
    with panels(path, len(parts)) as all_axes:
        for axes, (title, part) in zip(all_axes, parts.items(), strict=True):
            columns, rows = list(split(part, [across])), list(split(part, [up]))
            scores = np.full((len(rows), len(columns)), np.nan)
            for group in part:
                (column,), (row,) = split([group], [across]), split([group], [up])
                finals = aligned(group.curves, "episode", y)[1][:, -1]
                scores[rows.index(row), columns.index(column)] = AVERAGES[average](finals)

            image = axes.imshow(scores, cmap="cividis", origin="lower", aspect="auto")
            for (i, j), score in np.ndenumerate(scores):
                if not np.isnan(score):
                    colour = "black" if image.norm(score) > 0.5 else "white"
                    axes.text(j, i, f"{score:.2f}", ha="center", va="center", color=colour)
            axes.set_xticks(range(len(columns)), [c.removeprefix(f"{across} ") for c in columns])
            axes.set_yticks(range(len(rows)), [row.removeprefix(f"{up} ") for row in rows])
            axes.set(title=title, xlabel=across, ylabel=up)
            axes.figure.colorbar(image, label=f"final {y}")

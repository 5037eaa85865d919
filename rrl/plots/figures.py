"""What all figures share: their look, their layout, and saving."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rrl.errors import InputError
from rrl.runs.files import replacing

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
MAX_PANELS = 36

_NO_DATES: dict[str, Any] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_STYLE: Any = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "grid.alpha": 0.3,
    "legend.frameon": False,
    "svg.hashsalt": "rrl",
    "text.parse_math": False,  # a `$` in a setting is a dollar sign
    "text.usetex": False,
}


@contextlib.contextmanager
def panels(path: Path, count: int = 1, columns: int = 3, **options: Any) -> Iterator[list[Any]]:
    """Axes to draw on, saved afterwards in the format that the suffix of `path` names."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in _NO_DATES:
        raise InputError(f"{path} must end in .png, .svg or .pdf")
    if count > MAX_PANELS:
        raise InputError(f"a figure has at most {MAX_PANELS} panels, not {count}; plot fewer runs")
    import matplotlib
    from matplotlib.figure import Figure

    columns = min(columns, count)
    rows = math.ceil(count / columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((2.4 + 3.6 * columns, 0.6 + 3.2 * rows), layout="constrained")
        axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
        for spare in axes[count:]:
            spare.remove()
        yield axes[:count]
        with replacing(path) as file:
            figure.savefig(file, format=kind, dpi=130, metadata=_NO_DATES[kind])


def line_style(number: int) -> dict[str, Any]:
    """Neighbours differ in dashes as well as in colour."""
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": DASHES[number % len(DASHES)]}

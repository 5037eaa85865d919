"""Progress on stderr and tables on stdout. Text is never read as markup."""

import contextlib
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, str], None]]:
    """Gives `show(share done, status)`."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    status = TextColumn("{task.fields[status]}", markup=False)
    columns = TextColumn(title), BarColumn(24), TimeElapsedColumn(), status
    with Progress(*columns, console=console, refresh_per_second=4, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1, status="")
        tenths = 0

        def show(share: float, status: str) -> None:
            nonlocal tenths
            bar.update(task, completed=share, status=status)
            if not console.is_terminal and tenths < int(10 * share) < 10:  # as in a log file
                tenths = int(10 * share)
                console.out(f"{title} {share:4.0%}  {status}", highlight=False)

        yield show


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    """Columns that hold nothing are left out."""
    keys = dict.fromkeys(key for row in rows for key in row)
    names = [key for key in keys if any(row.get(key) is not None for row in rows)]
    columns = [[name, *(cell_text(row.get(name)) for row in rows)] for name in names]
    widths = [max(map(len, column)) for column in columns]
    for line in zip(*columns, strict=True):
        print("  ".join(cell.rjust(width) for cell, width in zip(line, widths, strict=True)))


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return "" if value is None else str(value)


def shell_line(*words: object) -> str:
    """A command that can be pasted into this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([str(word) for word in words])

"""Puts the tables that experiments measure into the pages under results/."""

import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "results"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def mean_and_error(values: Sequence[float], digits: int = 1) -> str:
    """The mean, with its standard error if there are two values or more."""
    text = f"{statistics.fmean(values):,.{digits}f}"
    if len(values) < 2:
        return text
    return f"{text} ± {statistics.stdev(values) / len(values) ** 0.5:,.{digits}f}"


def span(values: Sequence[float]) -> str:
    """From the least to the most, in whole numbers."""
    return " to ".join(dict.fromkeys(f"{value:,.0f}" for value in (min(values), max(values))))


def publish(page: str, name: str, *paragraphs: str) -> None:
    """Print the text, and put it between the page's two markers of this name."""
    text = "\n\n".join(paragraphs)
    print(text, flush=True)
    path, start, end = RESULTS / page, f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, _, after = re.split(f"{start}(.*){end}", path.read_text("utf-8"), flags=re.DOTALL)
    path.write_text(f"{before}{start}{text}\n{end}{after}", "utf-8")

"""What the kernel experiments share: their command line, and their page in results/."""

import argparse
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "results" / "kernels.md"


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds molecules/ and trains20/")
    folder: Path = parser.parse_args().data
    return folder


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(name: str, *paragraphs: str) -> None:
    """Print the text, and put it between the page's two markers of this name."""
    text = "\n\n".join(paragraphs)
    print(text)
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, _, after = re.split(f"{start}(.*){end}", PAGE.read_text("utf-8"), flags=re.DOTALL)
    PAGE.write_text(f"{before}{start}{text}\n{end}{after}", "utf-8")

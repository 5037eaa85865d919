"""What the kernel experiments share: their command line, and their page in results/."""

import argparse
import functools
from pathlib import Path

import pages

publish = functools.partial(pages.publish, "kernels.md")


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds molecules/ and trains20/")
    folder: Path = parser.parse_args().data
    return folder

"""Draw learning curves, or a heat map of final scores, from run and sweep folders.

Runs that differ only in their seed make one line, with a 95% bootstrap band.

examples:
  rrl plot runs/stack runs/stack-tg --out curves.png
  rrl plot runs/grid --x seconds --average iqm --out curves.pdf
  rrl plot runs/grid --heatmap --out grid.svg
"""

import sys
from pathlib import Path

from rrl.cli.parser import Arguments, Parser, command
from rrl.errors import InputError
from rrl.plots.averages import AVERAGES
from rrl.plots.curves import save_curves
from rrl.plots.heatmap import save_heatmap
from rrl.runs.groups import read_groups


@command
def main(argv: Arguments) -> None:
    parser = Parser("plot", __doc__)
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="DIR", help="Run or sweep folders.")
    add(
        "--out",
        type=Path,
        default="curves.png",
        metavar="FILE",
        help="PNG, SVG or PDF. [default: %(default)s]",
    )
    add(
        "--x",
        choices=("episodes", "steps", "seconds"),
        default="episodes",
        help="[default: %(default)s]",
    )
    add("--y", metavar="COLUMN", help="Of curve.csv. [default: optimal, else return]")
    add(
        "--average",
        choices=AVERAGES,
        default="mean",
        help="iqm: interquartile mean. [default: %(default)s]",
    )
    kind = parser.add_mutually_exclusive_group()
    kind.add_argument(
        "--by", nargs="*", metavar="SETTING", help="A panel for each value. [default: goal]"
    )
    kind.add_argument(
        "--heatmap", nargs="*", metavar="SETTING", help="Over two settings. [default: exp rbf]"
    )
    args = parser.parse(argv)
    if args.heatmap and len(args.heatmap) != 2:
        raise InputError("--heatmap takes two settings, or none for exp and rbf")

    groups = read_groups(args.folders)
    if args.heatmap is None:
        x = "episode" if args.x == "episodes" else args.x
        save_curves(groups, args.out, x, args.y, args.average, args.by)
    else:
        across, up = args.heatmap or ("exp", "rbf")
        save_heatmap(groups, args.out, across, up, args.y, args.average)
    print(f"Figure: {args.out}")


if __name__ == "__main__":
    sys.exit(main())

"""Learn rules for job shops and other optimisation problems, and write results/optimisation.md.

That page names the parts. Finished jobs are kept, so the same command carries on after a stop.
"""

import argparse
import os
from pathlib import Path

import optimisation_ablation
import optimisation_pairs
import optimisation_shops
import optimisation_worlds
from jobs import command_line, conduct


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds jobshop/.")
    args = command_line(parser, "optimisation")
    os.environ["RRL_DATA"] = str(args.data)
    parts = optimisation_shops.PARTS | optimisation_worlds.PARTS
    ablations = {"ablation": optimisation_ablation.PART, "pairs": optimisation_pairs.PART}
    conduct(parts | ablations, args)


if __name__ == "__main__":
    main()

"""Learn from rewards in small worlds, act in large ones, and write results/rewards.md.

That page names the parts. Finished jobs are kept, so the same command carries on after a stop.
"""

import argparse
from pathlib import Path

import rewards_2018
import rewards_ablation
import rewards_baselines
import rewards_blocks
import rewards_ppo
import rewards_rddl
import rewards_thinking
import rewards_tutorial
import rewards_well
from jobs import command_line, conduct


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds ippc/.")
    args = command_line(parser, "rewards")
    try:
        reference = rewards_rddl.read_reference(args.data)
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    parts = {
        "rddl": rewards_rddl.part(reference),
        "thinking": rewards_thinking.part(reference),
        "2018": rewards_2018.PART,
        "well": rewards_well.PART,
        "blocks": rewards_blocks.PART,
        "tutorial": rewards_tutorial.PART,
        "ppo": rewards_ppo.PART,
        "baselines": rewards_baselines.PART,
        "ablation": rewards_ablation.PART,
    }
    conduct(parts, args)


if __name__ == "__main__":
    main()

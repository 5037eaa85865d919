"""Train on each IPC 2023 domain, solve its test tasks, and write results/planning.md.

    python experiments/planning.py DATA/ipc2023 [--jobs N] [--out runs/planning]

Finished trainings and tasks are kept under --out, so the same command carries on after a stop.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

from pages import publish, table
from planning_tasks import SPLITS, Result, baseline, learner

from rrl.runs.parallel import Failure, run_jobs

PLANNERS = {"rrl": learner, "pyperplan": baseline}
HEADER = [
    "Domain",
    "Greedy alone",
    "With search",
    "Easy / medium / hard",
    "Cost over reference",
    "Slowest solved, s",
    "Training, s",
    "pyperplan",
]


def attempt_domain(job: tuple[str, Path, Path]) -> list[Result]:
    planner, domain, out = job
    return PLANNERS[planner](domain, out / planner / domain.name)


def solved(results: list[Result]) -> list[Result]:
    return [result for result in results if result["cost"] is not None]


def row(ours: list[Result], theirs: list[Result], reference: dict[str, float]) -> list[object]:
    done = solved(ours)
    ratios = [result["cost"] / reference[result["task"]] for result in done]
    unreadable = all("Error" in result["error"] and result["seconds"] < 5 for result in theirs)
    return [
        sum(result["greedy"] for result in done),
        len(done),
        " / ".join(str(sum(f"/{split}/" in result["task"] for result in done)) for split in SPLITS),
        f"{statistics.median(ratios):.2f}" if ratios else "",
        max((result["seconds"] for result in done), default=""),
        round(sum({result["task"].split("/")[0]: result["training"] for result in ours}.values())),
        "cannot read" if unreadable else len(solved(theirs)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/planning"))
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    domains = sorted(path.parent.resolve() for path in args.data.glob("*/domain.pddl"))
    jobs = [(planner, domain, args.out.resolve()) for planner in PLANNERS for domain in domains]
    results: dict[str, dict[str, list[Result]]] = {planner: {} for planner in PLANNERS}
    for position, outcome in run_jobs(attempt_domain, jobs, args.jobs):
        planner, domain, _ = jobs[position]
        if isinstance(outcome, Failure):
            sys.exit(f"{planner} on {domain.name}: {outcome.message}")
        results[planner][domain.name] = outcome
        print(f"{planner} on {domain.name}: {len(solved(outcome))}", file=sys.stderr)

    reference = json.loads((args.data / "reference-costs.json").read_text())
    ours, theirs = results["rrl"], results["pyperplan"]
    rows = [[name, *row(ours[name], theirs[name], reference)] for name in sorted(ours)]
    every = [[result for part in side.values() for result in part] for side in (ours, theirs)]
    total = [f"**{cell}**" for cell in ["All", *row(*every, reference)]]
    rejected = sum(result["rejected"] for result in every[0])
    verdict = f"VAL accepted {len(solved(every[0]))} of our plans and rejected {rejected}."
    others = [result for result in solved(every[0]) if not result["task"].startswith("satellite/")]
    median = statistics.median(result["cost"] / reference[result["task"]] for result in others)
    verdict += f" Without satellite, the median cost over reference is {median:.2f}."
    publish("planning.md", "coverage", table(HEADER, [*rows, total]), verdict)


if __name__ == "__main__":
    main()

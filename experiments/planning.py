"""Train on PDDL domains, solve their test tasks beside LAMA, and write results/planning.md.

That page names the parts. Finished tasks are kept, so the same command carries on after a stop.
"""

import argparse
import itertools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import TypeAlias

from jobs import FIRST_SEED, SEEDS, Job, Measures, Part, Results, Study, command_line, conduct
from pages import table
from planning_split import differences
from planning_tasks import SPLITS, Domain, lama, solving, training

# A planner is a heuristic of `rrl solve` and whether graphs have the label `early`, or else LAMA.
Planner: TypeAlias = tuple[str, bool] | None
Runs: TypeAlias = list[Measures]  # of one planner and seed, by domain
Column: TypeAlias = Callable[[Callable[[Planner], Runs]], object]

LAMA, BOTH = None, ("both", True)
CHAINED = "blocksworld"  # the only IPC domain with goals in chains, and so with the label `early`


def job(planner: Planner, domain: Domain, seed: int) -> Job:
    if planner is LAMA:
        return Job(lama, (domain,), SEEDS[0])
    heuristic, early = planner[0], planner[1] or str(domain) != CHAINED
    return Job(solving, (domain, heuristic, early), seed, Job(training, (domain, early), seed))


def solved(runs: Runs) -> dict[str, Measures]:
    tasks = (item for run in runs for item in run["tasks"].items())
    return {task: result for task, result in tasks if result["cost"] is not None}


def costs(runs: Runs) -> dict[str, float]:
    return {task: result["cost"] for task, result in solved(runs).items()}


def cost_ratio(ours: dict[str, float], theirs: dict[str, float]) -> str:
    ratios = [cost / theirs[task] for task, cost in ours.items() if theirs.get(task)]
    return f"{median(ratios):.2f}" if ratios else ""


def count(planner: Planner) -> Column:
    return lambda runs: len(solved(runs(planner)))


def part(
    domains: list[Domain],
    planners: Sequence[Planner],
    columns: dict[str, Column],
    seeds: Sequence[int] = SEEDS[:2],
) -> Part:
    def jobs(seed: int) -> dict[tuple[Planner, Domain], Job]:
        return {key: job(*key, seed) for key in itertools.product(planners, domains)}

    def cells(results: Results, chosen: list[Domain]) -> list[str]:
        def cell(column: Column, own: dict[tuple[Planner, Domain], Measures]) -> str:
            return str(column(lambda planner: [own[planner, domain] for domain in chosen]))

        return ["; ".join(cell(c, own) for own in results.values()) for c in columns.values()]

    def report(results: Results, study: Study) -> list[str]:
        rows = [[domain, *cells(results, [domain])] for domain in domains]
        total = [f"**{cell}**" for cell in ["All", *cells(results, domains)]]
        runs = {job(*key, seed): run for seed, own in results.items() for key, run in own.items()}
        ours = (run for done, run in runs.items() if done.function is solving)
        tasks = [result for run in ours for result in run["tasks"].values()]
        unread = sum("unread" in result for result in tasks)
        accepted = sum(result["cost"] is not None for result in tasks) - unread
        rejected = sum(result["rejected"] for result in tasks)
        verdict = f"VAL accepted {accepted} of our plans and rejected {rejected}."
        if unread:
            verdict += f" Another {unread} were too long for it to read, and count as solved."
        return [table(["Domain", *columns], [*rows, total]), verdict]

    return Part(jobs, report, seeds)


def parts(data: Path) -> dict[str, Part]:
    def suite(name: str, seconds: int, patience: int) -> list[Domain]:
        found = sorted(data.glob(f"{name}/*/domain.pddl"))
        return [Domain(file.parent, seconds, patience) for file in found]

    ipc, older = suite("ipc2023", 60, 3), suite("pddl-transfer", 30, 5)
    reference = json.loads((data / "ipc2023/reference-costs.json").read_text("utf-8"))
    ours: dict[str, Column] = {
        "Solved": count(BOTH),
        "By greedy play": lambda runs: sum(x["greedy"] for x in solved(runs(BOTH)).values()),
        "Training, s": lambda runs: round(sum(run["training"] for run in runs(BOTH))),
    }
    graded: dict[str, Column] = {
        "Easy / medium / hard": lambda runs: " / ".join(
            str(sum(f"/{split}/" in task for task in solved(runs(BOTH)))) for split in SPLITS
        ),
        "Cost over reference": lambda runs: cost_ratio(costs(runs(BOTH)), reference),
    }
    with_lama: dict[str, Column] = {
        "LAMA solves": count(LAMA),
        "Cost over LAMA's": lambda runs: cost_ratio(costs(runs(BOTH)), costs(runs(LAMA))),
    }
    alone = {"Learnt": ("learnt", True), "Relaxed": ("relaxed", True), "Both": BOTH}

    def compared(domains: list[Domain], planners: dict[str, Planner]) -> Part:
        columns = {name: count(planner) for name, planner in planners.items()}
        return part(domains, [*planners.values()], columns, FIRST_SEED)

    return {
        "older": part(older, [BOTH, LAMA], ours | with_lama),
        "older-heuristics": compared(older, alone),
        "ipc": part(ipc, [BOTH, LAMA], ours | graded | with_lama),
        "ipc-heuristics": compared(ipc, alone | {"Both, without `early`": ("both", False)}),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="It holds ipc2023/ and pddl-transfer/.")
    args = command_line(parser, "planning")
    if wrong := differences(args.data / "pddl-transfer"):
        parser.error(f"{wrong[0]} does not hold the tasks that planning_split.py lists")
    try:
        study = parts(args.data.resolve())
    except OSError as error:
        parser.error(f"cannot read {error.filename}: {error.strerror}")
    conduct(study, args)


if __name__ == "__main__":
    main()

"""Job shops at the default length of training, without two tricks of the paired rollouts."""

from statistics import fmean

import optimisation_shops as shops
from jobs import Bench, Job, Measures, Part, Results, Study
from pages import table
from tricks import EVEN_STATES, NO_ROOT, patched

SEEDS = 0, 1, 2  # of development
VARIANTS: dict[str, dict[str, float]] = {"The full agent": {}, **NO_ROOT, **EVEN_STATES}


def of_pairs(bench: Bench, number: int) -> Measures:
    with patched(list(VARIANTS.values())[number]):
        run, _ = shops.default_run(bench)
    return {"lead": fmean(shops.lead_on_generated(bench, run))}


def jobs(seed: int) -> dict[str, Job]:
    return {name: Job(of_pairs, (number,), seed) for number, name in enumerate(VARIANTS)}


def report(results: Results, study: Study) -> list[str]:
    leads = {name: [own[name]["lead"] for own in results.values()] for name in VARIANTS}
    rows = [[name, *(f"{x:.1f}" for x in (*own, fmean(own)))] for name, own in leads.items()]
    return [table(["Lead over FDD/MWKR, %", *(f"Seed {seed}" for seed in results), "Mean"], rows)]


PART = Part(jobs, report, SEEDS)

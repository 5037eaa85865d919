"""The search for patterns without each kind of arithmetic, on generated tasks."""

import contextlib
from typing import Any
from unittest import mock

import numpy as np
import optimisation_shops as shops
import optimisation_worlds as worlds
from jobs import DEVELOPMENT_SEED, Bench, Job, Measures, Part, Results, Study
from pages import mean_and_error, table

from rrl.patterns.candidates import Candidates
from rrl.patterns.language import STEPS, Pattern, subpatterns

ALL = ("shops", *worlds.WORLDS)
# What each variant leaves out, and the worlds whose policies use that.
VARIANTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "The full agent": ((), ALL),
    "No `sum` along chains": (("chain",), ("shops",)),
    "No `relative`": (("relative",), ALL),
    "No `over`": (("over",), ("tours", "tardiness")),
    "No `max` and `min`": (("max", "min"), ("sets", "tours")),
    "No steps by the number on an edge": (("weighed",), ("tours",)),
    "No plain walks or variants in the search": (("_add_walks", "_add_variants"), ("shops",)),
    "`arithmetic=false`": (("arithmetic",), ALL),
}


def without(left_out: tuple[str, ...]) -> contextlib.AbstractContextManager[Any]:
    admit = Candidates._admit

    def is_kept(pattern: Pattern) -> bool:
        kinds = {"weighed" if p.kind in STEPS and p.number else "" for p in subpatterns(pattern)}
        return kinds.union(p.kind for p in subpatterns(pattern)).isdisjoint(left_out)

    def admit_others(self: Candidates, costs: dict[Pattern, float], most: int | None = None) -> Any:
        return admit(self, {p: cost for p, cost in costs.items() if is_kept(p)}, most)

    idle = {name: lambda *_: None for name in left_out if hasattr(Candidates, name)}
    return mock.patch.multiple(Candidates, _admit=admit_others, **idle)


def variant(bench: Bench, name: str, number: int) -> Measures:
    """The per cent by which the policy beats the world's classic rule, on each test."""
    left_out, _ = list(VARIANTS.values())[number]
    own = {"arithmetic": "arithmetic" not in left_out}
    with without(left_out):
        if name == "shops":
            run, _ = bench.train(
                env=shops.ENV, agent="actor-critic", episodes=1200, actor_critic=own
            )
            return {"leads": shops.lead_on_generated(bench, run)}
        returns = worlds.learnt(bench, name, own)
    ours, rule = np.array(returns["ours"]), np.array(returns["rule"])
    return {"leads": (100 * (ours - rule) / abs(rule.mean())).tolist()}


def jobs(seed: int) -> dict[Any, Job]:
    return {
        (title, name): Job(variant, (name, number), seed)
        for number, (title, (_, names)) in enumerate(VARIANTS.items())
        for name in names
    }


def report(results: Results, study: Study) -> list[str]:
    (own,) = results.values()
    cells = {case: mean_and_error(run["leads"]) for case, run in own.items()}
    rows = [[title, *(cells.get((title, name), "") for name in ALL)] for title in VARIANTS]
    return [table(["Lead over the classic rule, %", *map(str.title, ALL)], rows)]


PART = Part(jobs, report, DEVELOPMENT_SEED)

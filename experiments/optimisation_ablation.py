"""The search for patterns without each kind of arithmetic, on generated tasks."""

import contextlib
from typing import Any
from unittest import mock

import numpy as np
import optimisation_shops as shops
import optimisation_worlds as worlds
from deployment import most_work_remaining
from jobs import Bench, Job, Measures, Part, Results, Study
from matching import Matching, closest
from pages import table

import rrl
from rrl.patterns.candidates import Candidates
from rrl.patterns.language import Pattern, subpatterns
from rrl_envs.jobshop import JobShop

SEEDS = 0, 1  # of development
ALL = ("shops", *worlds.WORLDS)
SLOW = "shops", "sets", "tardiness"  # these have only the first seed
# What each variant leaves out, and the worlds whose policies use that.
VARIANTS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "The full agent": ((), (*ALL, "matching", "imitation")),
    "No `sum` along chains": (("chain",), ("shops", "imitation")),
    "No `over`": (("over",), ("tardiness", "matching")),
    "No steps by the number on an edge": (("weighed",), ("tours",)),
    "No plain walks or variants in the search": (("_add_walks", "_add_variants"), ("shops",)),
    "`arithmetic=false`": (("arithmetic",), ALL),
}


def without(left_out: tuple[str, ...]) -> contextlib.AbstractContextManager[Any]:
    admit = Candidates._admit

    def is_kept(pattern: Pattern) -> bool:
        kinds = {"weighed" if p.kind == "step" and p.number else "" for p in subpatterns(pattern)}
        return kinds.union(p.kind for p in subpatterns(pattern)).isdisjoint(left_out)

    def admit_others(self: Candidates, costs: dict[Pattern, float], most: int | None = None) -> Any:
        return admit(self, {p: cost for p, cost in costs.items() if is_kept(p)}, most)

    idle = {name: lambda *_: None for name in left_out if hasattr(Candidates, name)}
    return mock.patch.multiple(Candidates, _admit=admit_others, **idle)


def matching(bench: Bench) -> Measures:
    run, _ = bench.train(world=Matching, agent="actor-critic", episodes=3000)
    players = {"ours": run.act, "rule": closest}
    return {key: worlds.returns(bench, Matching(), play, 1000) for key, play in players.items()}


def imitation(bench: Bench) -> Measures:
    config = bench.config(agent="actor-critic", episodes=0, imitate=bench.size(50, 5))
    run = rrl.fit(config, env=JobShop, teacher=most_work_remaining)
    players = {"ours": run.act, "rule": most_work_remaining}
    return {key: worlds.returns(bench, JobShop(50, 20), play, 20) for key, play in players.items()}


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
        others = {"matching": matching, "imitation": imitation}
        returns = others[name](bench) if name in others else worlds.learnt(bench, name, own)
    ours, rule = np.array(returns["ours"]), np.array(returns["rule"])
    return {"leads": (100 * (ours - rule) / abs(rule.mean())).tolist()}


def jobs(seed: int) -> dict[Any, Job]:
    return {
        (title, name): Job(variant, (name, number), seed)
        for number, (title, (_, names)) in enumerate(VARIANTS.items())
        for name in names
        if name not in SLOW or seed == SEEDS[0]
    }


def report(results: Results, study: Study) -> list[str]:
    def cell(*case: str) -> str:
        runs = (own[case] for own in results.values() if case in own)
        return ", ".join(f"{np.mean(run['leads']):.1f}" for run in runs)

    _, names = next(iter(VARIANTS.values()))
    rows = [[title, *(cell(title, name) for name in names)] for title in VARIANTS]
    return [table(["Lead over the classic rule, %", *map(str.title, names)], rows)]


PART = Part(jobs, report, SEEDS)

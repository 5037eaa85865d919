"""The competition domains with a simulator: practice on the instance, and then look-ahead."""

import itertools
import math
import shutil
import time
from typing import Any

import numpy as np
import rewards_rddl as rddl
from jobs import FIRST_SEED, Bench, Job, Measures, Part, Results, Study
from pages import table

import rrl
from rrl_envs.rddl import Controller

MINUTES, THINK, EPISODES = 1, 0.25, 10


def thinking(bench: Bench, domain: str, instance: str) -> Measures:
    shutil.rmtree(bench.folder / "run", ignore_errors=True)
    config = rrl.Config(domain=domain, problems=int(instance), minutes=bench.size(MINUTES, 0.05))
    start = bench.run_of(Job(rddl.rddl, (domain,), bench.seed))
    run = rrl.fit(config, bench.folder / "run", start=start)

    env, seconds = rddl.stock(domain, instance), []
    decide = Controller(run, env, think=bench.size(THINK, 0.01)).sample_action
    decide(env.reset(seed=0)[0])  # compiles

    def timed(state: Any) -> Any:
        began = time.monotonic()
        actions = decide(state)
        seconds.append(time.monotonic() - began)
        return actions

    return {
        "practised": rddl.scores(bench, run, [instance])[instance],
        "thinking": rddl.summary(rddl.returns(env, timed, bench.size(EPISODES, 2))),
        "mean step": float(np.mean(seconds)),
        "longest step": max(seconds),
    }


def lead(ours: Measures, other: Measures) -> float:
    """In standard errors of the difference."""
    gap, error = ours["return"] - other["return"], math.hypot(ours["return_se"], other["return_se"])
    return gap / error if error else math.copysign(math.inf, gap) if gap else 0.0


def part(reference: rddl.Reference) -> Part:
    cases = list(itertools.product(reference, rddl.INSTANCES))

    def jobs(seed: int) -> dict[Any, Job]:
        trained = {domain: Job(rddl.rddl, (domain,), seed) for domain in reference}
        plain = {(d, "unskilled"): Job(rddl.unskilled, (d,), 0) for d in reference}
        return trained | plain | {c: Job(thinking, c, seed, trained[c[0]]) for c in cases}

    def score_table(own: dict[Any, Measures]) -> str:
        def shares(domain: str, way: str) -> Any:
            ours = {instance: own[domain, instance][way] for instance in rddl.INSTANCES}
            return rddl.domain_shares(ours, own[domain, "unskilled"], reference[domain])

        scored = np.array(
            [[shares(d, way) for way in ("practised", "thinking")] for d in reference]
        )
        names, means = [*map(rddl.short, reference), "Mean"], scored.mean(axis=0)
        rows = [
            [name, *(f"{ours:.2f} / {prost:.2f}" for ours, prost in row)]
            for name, row in zip(names, [*scored, means], strict=True)
        ]
        rows.append(["**Ours over PROST's**", *(f"**{a / b:.2f}**" for a, b in means)])
        return table(["With a simulator / PROST", "Practised", "Practised, and thinking"], rows)

    def report(results: Results, study: Study) -> list[str]:
        (own,) = results.values()
        rows = [
            [
                rddl.short(domain),
                instance,
                rddl.return_text(own[domain][instance]),
                *(
                    rddl.return_text(own[domain, instance][way])
                    for way in ("practised", "thinking")
                ),
                f"{reference[domain][instance]:,.1f}",
                f"{own[domain, instance]['mean step']:.2f}",
            ]
            for domain, instance in cases
        ]
        header = ["Domain", "Instance", "Before", "Practised", "And thinking", "PROST", "Step, s"]
        practice = min(lead(own[d, i]["practised"], own[d][i]) for d, i in cases)
        thought = min(lead(own[case]["thinking"], own[case]["practised"]) for case in cases)
        longest = max(own[case]["longest step"] for case in cases)
        note = (
            f"At worst, practice changes a return by {practice:+.1f} standard errors, and thinking"
            f" by {thought:+.1f}. The longest step took {longest:.3f} s."
        )
        return [score_table(own), table(header, rows), note]

    return Part(jobs, report, FIRST_SEED)

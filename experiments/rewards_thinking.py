"""The competition domains with a simulator: practice on the instance, and then look-ahead."""

import itertools
import math
import shutil
import time
from typing import Any

import numpy as np
import rewards_rddl as rddl
from jobs import LATER_SEEDS, Bench, Job, Measures, Part, Results, Study
from pages import table

import rrl
from rrl_envs.rddl import Controller

MINUTES, THINK, EPISODES = 1, 0.25, 10


def thinking(bench: Bench, domain: str, instance: str) -> Measures:
    shutil.rmtree(bench.folder / "run", ignore_errors=True)
    config = rrl.Config(domain=domain, problems=int(instance), minutes=bench.size(MINUTES, 0.05))
    start = bench.run_of(Job(rddl.rddl, (domain,), bench.seed))
    run = rrl.fit(config, bench.folder / "run", start=start)

    returns, seconds = timed_play(bench, run, instance, bench.size(EPISODES, 2))
    return {
        "practised": rddl.scores(bench, run, [instance])[instance],
        "thinking": rddl.summary(returns),
        "mean step": float(np.mean(seconds)),
    }


def timed_play(
    bench: Bench, run: rrl.Run, instance: str, episodes: int
) -> tuple[list[float], list[float]]:
    """The returns, and the seconds of each step's decisions."""
    env, seconds = rddl.stock(run.config.domain, instance), []
    decide = Controller(run, env, think=bench.size(THINK, 0.01)).sample_action
    decide(env.reset(seed=0)[0])  # compiles

    def timed(state: Any) -> Any:
        began = time.monotonic()
        actions = decide(state)
        seconds.append(time.monotonic() - began)
        return actions

    return rddl.returns(env, timed, episodes), seconds


def overrun(bench: Bench, domain: str) -> Measures:
    run = bench.run_of(Job(rddl.rddl, (domain,), bench.seed))
    return {"longest step": max(timed_play(bench, run, rddl.INSTANCES[1], 1)[1])}


def lead(ours: Measures, other: Measures) -> float:
    """In standard errors of the difference."""
    gap, error = ours["return"] - other["return"], math.hypot(ours["return_se"], other["return_se"])
    return gap / error if error else math.copysign(math.inf, gap) if gap else 0.0


def part(reference: rddl.Reference) -> Part:
    cases = list(itertools.product(reference, rddl.INSTANCES))

    def jobs(seed: int) -> dict[Any, Job]:
        trained = {domain: Job(rddl.rddl, (domain,), seed) for domain in reference}
        plain = {(d, "unskilled"): Job(rddl.unskilled, (d,), 0) for d in reference}
        timed = {(d, "overrun"): Job(overrun, (d,), seed, trained[d]) for d in reference}
        return trained | plain | timed | {c: Job(thinking, c, seed, trained[c[0]]) for c in cases}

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
        longest = max(own[domain, "overrun"]["longest step"] for domain in reference)
        note = (
            f"At worst, practice changes a return by {practice:+.1f} standard errors, and thinking"
            f" by {thought:+.1f}. In one more episode of each domain's instance 8, with"
            f" the policy as it was before practice, the longest step took {longest:.3f} s."
        )
        return [score_table(own), table(header, rows), note]

    return Part(jobs, report, LATER_SEEDS[:1])

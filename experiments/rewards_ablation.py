"""The `actor-critic` agent with each of its parts switched off."""

import math
from statistics import fmean
from typing import Any

import optimisation_worlds as worlds
import rewards_blocks as blocks
import rewards_rddl as rddl
import rewards_well as well
from jobs import DEVELOPMENT_SEED, Bench, Job, Measures, Part, Results, Study
from pages import mean_and_error, table
from tricks import EVEN_STATES, NO_ROOT, patched

FULL = "The full agent"
# Each variant changes settings of `actor_critic`, or else constants, which are in capitals.
OF_ROLLOUTS: dict[str, dict[str, Any]] = {
    FULL: {},
    **NO_ROOT,
    "Pairs that are ranked rightly count in full": {"MARGIN": 1e9},
    "No rivals but the policy's own": {"ANY_RIVAL": 0.0},
    "One attempt at finding pairs": {"ATTEMPTS": 1},
    **EVEN_STATES,
    "With `arithmetic`": {"arithmetic": True},
}
OF_EPISODES: dict[str, dict[str, Any]] = {
    FULL: {},
    "`depth=0`": {"depth": 0},
    "`closures=false`": {"closures": False},
    "`critic=false`": {"critic": False},
    "`sparsity=0`": {"sparsity": 0},
}
DOMAINS = [f"{name}_MDP_ippc2014" for name in ("AcademicAdvising", "CrossingTraffic", "Elevators")]
ON_BLOCKS = FULL, "`closures=false`"  # towers of any height need those
SYSADMIN, BLOCKS = "SysAdmin_MDP_ippc2011", 50


def of_rollouts(bench: Bench, domain: str, number: int) -> Measures:
    variant = list(OF_ROLLOUTS.values())[number]
    own = {name: value for name, value in variant.items() if name.islower()}
    with patched(variant):
        if domain == "tours":
            return worlds.learnt(bench, domain, own)
        run, cost = bench.train(
            agent="actor-critic", domain=domain, problems="1-3", actor_critic=own
        )
    return cost | rddl.scores(bench, run)


def without_search(bench: Bench) -> Measures:
    with patched({"TRIES": 0}):
        return well.digging(bench)


def of_episodes(bench: Bench, world: str, number: int) -> Measures:
    own = {"rollouts": 0} | list(OF_EPISODES.values())[number]
    settings = {"agent": "actor-critic", "actor_critic": own}
    settings |= {"goal": world} if world == "on" else {"domain": world, "problems": "1-3"}
    run, cost = bench.train(episodes=bench.config(**settings).episodes // 3, **settings)
    if world == "on":
        return cost | {str(BLOCKS): blocks.test(bench, run, 0, BLOCKS)}
    return cost | rddl.scores(bench, run)


def jobs(seed: int) -> dict[Any, Job]:
    return {
        **{
            (world, name): Job(of_rollouts, (world, number), seed)
            for number, name in enumerate(OF_ROLLOUTS)
            for world in (*DOMAINS, "tours")
        },
        "well": Job(without_search, (), seed),
        **{
            (world, name): Job(of_episodes, (world, number), seed)
            for number, name in enumerate(OF_EPISODES)
            for world in (SYSADMIN, "on")
            if world == SYSADMIN or name in ON_BLOCKS
        },
    }


def report(results: Results, study: Study) -> list[str]:
    def mean_return(run: Measures) -> str:
        scores = [run[instance] for instance in rddl.INSTANCES]
        error = math.hypot(*(each["return_se"] for each in scores)) / len(scores)
        return f"{fmean(each['return'] for each in scores):,.1f} ± {error:.1f}"

    (own,) = results.values()
    tours = {name: mean_and_error(own["tours", name]["ours"], 2) for name in OF_ROLLOUTS}
    rollouts = [
        [name, *(mean_return(own[d, name]) for d in DOMAINS), tours[name]] for name in tours
    ]
    optimal = {name: blocks.share(own["on", name][str(BLOCKS)]) for name in ON_BLOCKS}
    episodes = [
        [name, mean_return(own[SYSADMIN, name]), optimal.get(name, "")] for name in OF_EPISODES
    ]
    return [
        table(["From paired rollouts", *map(rddl.short, DOMAINS), "Tours of 50 cities"], rollouts),
        f"Without the search for rewards, the return in the well is {own['well']['ours']:.1f}.",
        table(["From episodes", "SysAdmin", f"`on`: optimal at {BLOCKS} blocks"], episodes),
    ]


PART = Part(jobs, report, DEVELOPMENT_SEED)

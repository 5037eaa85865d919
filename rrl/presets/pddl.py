"""Defaults for learning from PDDL files, and the use of a saved PDDL run."""

import logging
import math
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from rrl.agents.base import Agent
from rrl.agents.transfer.settings import TransferSettings
from rrl.errors import InputError
from rrl.limits import LimitError, limited, megabytes_used
from rrl.planning import NoPlanError, Plan, search
from rrl.planning.heuristics import HasHeuristic, Heuristic
from rrl.planning.plans import Budget
from rrl.protocols import Env, has
from rrl.tables import Table
from rrl.worlds.wrappers import layers_of

log = logging.getLogger(__name__)

ENV_ID = "rrl_envs:PDDL-v0"
SHORTHANDS = ("domain", "problems")
HEURISTICS = ("both", "learnt", "relaxed")
REPLAY_SHARE = 0.03  # of the time for solving is kept back for checking the plan
OBSTACLE_SECONDS = 0.5  # at most, or a tenth of the time, goes to proving a goal unreachable


def defaults(given: Table) -> Table:
    for name in SHORTHANDS:
        if name not in given["env"]["train"]:
            raise InputError(
                f"learning from PDDL needs both domain and problems; {name} is missing"
            )
    table: Table = {"agent": "transfer"}
    if given.get("agent", "transfer") != "transfer":
        return table
    if given.get("transfer", {}).get("likelihood", "preferences") == "preferences":
        table["transfer"] = {"likelihood": "preferences", "features": "colours", "epsilon": 0.0}
    held_aside = {"every": given.get("transfer", {}).get("hold_every", TransferSettings.hold_every)}
    episodes = 100_000 if "minutes" in given else 160
    return table | {
        "episodes": episodes,
        "eval_every": 80,
        "env": {"test": {"default": held_aside}},
    }


def check_saved(saved: Table) -> None:
    """Refuse a run whose weights belong to graphs that this release does not make."""
    if "pddl_encoding" in saved:
        from rrl_envs.pddl.encoding import Style

        Style.of(saved)


def restore(env: Env, saved: Table) -> Env:
    """Have a PDDL environment make the graphs that a run learnt on."""
    if "domain" in saved:
        from rrl_envs.pddl import PDDLEnv

        if isinstance(core := layers_of(env)[-1], PDDLEnv):
            core.restore(saved)
    return env


def recorded_paths(saved: Table) -> list[Path]:
    return [Path(record["path"]) for record in saved.get("files", {}).values()]


def problem_files(places: Iterable[Path]) -> list[Path]:
    """The files, and those in the folders but for domains."""
    from rrl_envs.pddl.env import files_at
    from rrl_envs.pddl.syntax import Source

    files = []
    for place in places:
        found = [p for p in files_at(place) if p == place or not Source.read(p).is_domain()]
        if not found:
            raise InputError(f"{place} is a folder with no problem file (*.pddl)")
        files += found
    return list(dict.fromkeys(files))


def heuristic_of(agent: object, saved: Table) -> Heuristic:
    if not has(agent, HasHeuristic) or "domain" not in saved:
        raise InputError("this run holds no PDDL policy; train one with --domain and --problems")
    return agent.heuristic


@search.without_collector()
def solve(
    agent: object,
    saved: Table,
    problem: Path,
    seconds: float,
    megabytes: float,
    seed: int,
    use: str,
) -> Plan:
    """A plan for a problem of the domain that a run has saved. The limits cover reading it."""
    from rrl.planning.relaxed.planner import RelaxedPlanner, compile_loops
    from rrl_envs.pddl import PDDLEnv

    heuristic, rng = heuristic_of(agent, saved), np.random.default_rng(seed)
    if problem.is_dir():
        raise InputError(f"{problem} is a folder; name one problem file")
    if use not in HEURISTICS:
        raise InputError(f"heuristic must be one of {', '.join(HEURISTICS)}, not {use!r}")
    if use != "learnt":
        compile_loops()
    deadline = time.monotonic() + (seconds := (1 - REPLAY_SHARE) * seconds)
    ceiling = megabytes_used() + megabytes
    try:
        with limited(seconds, megabytes):
            world = PDDLEnv.from_saved(saved, problem)
            if cause := world.obstacle(0, min(OBSTACLE_SECONDS, seconds / 10)):
                raise NoPlanError(f"the problem has none, as {cause}")
            start = world.state
            planner = None if use == "learnt" else RelaxedPlanner(world, start, rng.spawn(1)[0])
            if planner and use == "relaxed":
                route, greedy = planner.route(math.inf), False
                if not planner.able:
                    raise NoPlanError("the ground task does not fit in memory")
            else:
                route, greedy, _ = search.search(
                    world, start, heuristic, Budget(), rng, beside=planner
                )
    except LimitError as error:
        raise NoPlanError(str(error)) from None
    if route is None:
        raise NoPlanError("the problem has none")
    with limited(math.inf, ceiling - megabytes_used()):
        plan = search.as_plan(world, start, route, greedy, deadline, planner)
    return plan._replace(cost=world.initial_cost(start) + plan.cost)


def warn_if_nothing_solved(agent: Agent, env: Env) -> None:
    """At the end of training. The first tasks are the smallest, and the likeliest to be solved."""
    if not has(agent, HasHeuristic) or agent.examples:
        return
    from rrl_envs.pddl import PDDLEnv

    if not isinstance(world := layers_of(env)[-1], PDDLEnv):
        return
    if all(world.is_goal(world.start(task)) for task in range(len(world.task_sizes))):
        cause = "Every goal is true at the start"
    elif obstacle := world.obstacle(0, OBSTACLE_SECONDS):
        cause = f"In the smallest, {obstacle}"
    else:
        cause = (
            "They have no plans, or are too hard to search blindly: check the model, add problems"
            " of two or three steps, or raise transfer.search_work"
        )
    log.warning("no training problem was solved, so little or nothing was learnt. %s.", cause)

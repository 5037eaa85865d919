"""Playing episodes through Gymnasium's `reset` and `step`, to train and to evaluate."""

import functools
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from rrl.agents.base import Agent, Transition
from rrl.errors import InputError
from rrl.protocols import Action, KnownOptimum, State, TaskSet, missing

TRAINING, TESTING = range(2)


def random_stream(seed: int, purpose: int, episode: int) -> np.random.Generator:
    """Each episode has a generator of its own, so a run can resume at any of them."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, episode)))


def play(env: Any, policy: Callable[[State], Action | None], most: int) -> Iterator[Transition]:
    """The steps from the environment's current state until the episode or the policy ends."""
    world = env.unwrapped
    for _ in range(most):
        state = world.state
        if (action := policy(state)) is None:
            return
        _, reward, terminated, truncated, _ = env.step(action)
        if not math.isfinite(reward):
            raise InputError(f"{type(world).__name__} gave the reward {reward}")
        yield Transition(state, action, float(reward), world.state, bool(terminated))
        if terminated or truncated:
            return


def reset(env: Any, rng: np.random.Generator, options: dict[str, Any] | None = None) -> None:
    env.reset(seed=int(rng.integers(2**31)), options=options)


class Outcome(NamedTuple):
    reward: float
    solved: bool
    optimal: bool | None


def evaluate(
    agent: Agent,
    env: Any,
    seed: int,
    episodes: int,
    max_steps: int,
    watch: Callable[[], None] = lambda: None,
) -> dict[str, float | None]:
    """Mean greedy `return`, and the shares `optimal` and `solved`, from starts fixed by the seed.

    An environment with a list of tasks plays each at most once. `watch` is called in every state.
    """
    world = env.unwrapped
    starts: list[dict[str, Any] | None] = [None] * episodes
    if not missing(world, TaskSet):
        starts = [{"task": i} for i in range(min(episodes, len(world.task_sizes)))]
    best_actions = functools.lru_cache(1024)(functools.partial(agent.best_actions, world))

    def outcome(number: int) -> Outcome:
        rng = random_stream(seed, TESTING, number)
        reset(env, rng, starts[number])
        fewest = None if missing(world, KnownOptimum) else world.optimal_steps(world.state)

        def greedy(state: State) -> Action | None:
            watch()
            best = best_actions(state)
            return best[rng.integers(len(best))] if best else None

        steps = list(play(env, greedy, max_steps))
        watch()
        ended = bool(steps) and steps[-1].terminated
        solved = bool(world.is_goal(world.state)) if hasattr(world, "is_goal") else ended
        optimal = solved and len(steps) <= max(fewest, 1) if fewest is not None else None
        return Outcome(sum(step.reward for step in steps), solved, optimal)

    outcomes = [outcome(number) for number in range(len(starts))]
    return {
        "return": _mean([outcome.reward for outcome in outcomes]),
        "optimal": _mean([outcome.optimal for outcome in outcomes]),
        "solved": _mean([outcome.solved for outcome in outcomes]),
    }


def _mean(values: list[Any]) -> float | None:
    """None if any value is unknown: a share of the easy states alone would flatter."""
    return statistics.fmean(values) if values and None not in values else None

"""Tries an environment as the agents would, and says what it lacks."""

import copy
import itertools
from typing import Any

import numpy as np

from rrl import protocols
from rrl.errors import InputError
from rrl.graph import Graph
from rrl.protocols import Action, State, missing, require
from rrl.runs.episodes import play

EPISODES, STEPS, ACTIONS = 3, 30, 200  # how much is tried

_ABILITIES = {
    protocols.Guided: "guided episodes",
    protocols.KnownOptimum: "the score `optimal`",
    protocols.OneStepModel: "the transfer agent",
}


def check_env(env: Any, seed: int = 0) -> list[str]:
    """Raise `InputError` at the first fault that would spoil learning, in a few random episodes.

    Returns a line for each optional ability that the environment does not have.
    """
    env.reset(seed=seed)
    world = require(env, protocols.Relational, "learning")
    for number in range(seed, seed + EPISODES):
        if _episode(env, number) != _episode(env, number):
            raise InputError(
                "two episodes with one seed differ: call super().reset(seed=seed), draw only from"
                " self.np_random, and make equal states compare equal"
            )
    return [
        f"{use}: needs {', '.join(lacking)}"
        for ability, use in _ABILITIES.items()
        if (lacking := missing(world, ability))
    ]


def _episode(env: Any, seed: int) -> list[Any]:
    world, rng = env.unwrapped, np.random.default_rng(seed)
    env.reset(seed=seed)
    hashes = {}

    def policy(state: State) -> Action | None:
        hashes[id(state)] = _hash(state, "the state")
        actions = _checked_actions(world, state, copy.deepcopy(rng))
        return actions[rng.integers(len(actions))] if actions else None

    steps = []
    for step in play(env, policy, STEPS):
        if hash(step.state) != hashes[id(step.state)]:
            raise InputError("step changed the old state in place; make a new state instead")
        if not missing(world, protocols.OneStepModel):
            if world.successor(step.state, step.action) != step.next_state:
                raise InputError(f"successor and step disagree on the action {step.action!r}")
            if world.is_goal(step.next_state) and not step.terminated:
                raise InputError("is_goal holds in a state where step did not terminate")
            _check_graph(world.state_graph(step.state), "state_graph")
        steps.append(step)
    return steps


def _checked_actions(world: Any, state: State, rng: np.random.Generator) -> list[Action]:
    actions = list(itertools.islice(world.legal_actions(state), ACTIONS))
    for action in actions:
        _hash(action, "an action")
        _check_graph(graph := world.encode(state, action), "encode")
        if graph != world.encode(state, action):
            raise InputError("encode gives two different graphs for one state and action")
    if len(set(actions)) < len(actions):
        raise InputError("legal_actions lists an action twice")
    if actions and not missing(world, protocols.Guided):
        advice = world.guide(state, rng)
        if advice not in world.legal_actions(state):
            raise InputError(f"guide chose {advice!r}, which is not a legal action")
    return actions


def _check_graph(graph: Any, method: str) -> None:
    if not isinstance(graph, Graph):
        raise InputError(f"{method} must return an rrl.Graph, not {type(graph).__name__}")


def _hash(value: Any, what: str) -> int:
    try:
        return hash(value)
    except TypeError as error:
        raise InputError(f"{what} must be hashable, like a tuple or frozenset: {error}") from None

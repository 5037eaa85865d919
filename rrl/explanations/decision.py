"""One decision of an agent: its moves from best to worst, and the examples behind the best."""

import itertools
from typing import Any, NamedTuple

from rrl.agents.base import Agent
from rrl.agents.transfer import TransferAgent
from rrl.errors import InputError
from rrl.graph import Graph
from rrl.protocols import Action, State
from rrl.regressors import GaussianProcess

MOST_MOVES = 20_000


class Move(NamedTuple):
    action: Action
    name: str
    value: float
    std: float | None  # None where the agent has no uncertainty


class Example(NamedTuple):
    graph: Graph
    target: float
    weight: float


class Decision(NamedTuple):
    moves: list[Move]
    graph: Graph  # as the agent sees it: the state, or the state with the best move
    examples: list[Example]  # heaviest first; none unless the agent stores examples


def decide(agent: Agent, env: Any) -> Decision:
    """The decision in the current state of an unwrapped environment."""
    state = env.state
    actions = list(itertools.islice(env.legal_actions(state), MOST_MOVES + 1))
    if not actions:
        raise InputError("the start state has no legal action to explain; try another --seed")
    if len(actions) > MOST_MOVES:
        raise InputError(f"the start state has over {MOST_MOVES:,} moves; choose a smaller world")
    moves = [
        Move(
            action, env.describe(state, action) if hasattr(env, "describe") else str(action), *pair
        )
        for action, pair in zip(actions, _estimates(agent, env, state, actions), strict=True)
    ]
    moves.sort(key=lambda move: -move.value)
    if isinstance(agent, TransferAgent):
        return Decision(moves, env.state_graph(state), [])
    graph = env.encode(state, moves[0].action)
    regressor: Any = getattr(agent, "regressor", None)
    examples = regressor.influences(graph) if hasattr(regressor, "influences") else []
    return Decision(moves, graph, [Example(*example) for example in examples])


def _estimates(
    agent: Agent, env: Any, state: State, actions: list[Action]
) -> list[tuple[float, float | None]]:
    regressor = getattr(agent, "regressor", None)
    if isinstance(agent, TransferAgent):
        values, stds = agent.estimate(env, state, actions)
    elif isinstance(regressor, GaussianProcess):
        values, stds = regressor.predict([env.encode(state, a) for a in actions], return_std=True)
    else:
        by_action = agent.action_values(env, state)
        return [(by_action[action], None) for action in actions]
    return list(zip(values.tolist(), stds.tolist(), strict=True))

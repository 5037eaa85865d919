"""Routes as lists of actions, and the budget for finding and shortening them."""

import itertools
import math
import time
from collections.abc import Iterable
from typing import Any

from rrl.protocols import Action, State

MOST_DROPPED = 8  # later moves that may go with one that is dropped


class Budget:
    """Limits on work, which repeats exactly, and on the clock."""

    def __init__(self, work: float = math.inf, deadline: float = math.inf) -> None:
        self.spent, self.work, self.deadline = 0, work, deadline

    def __bool__(self) -> bool:
        return self.spent < self.work and time.monotonic() < self.deadline


def states_along(env: Any, state: State, actions: Iterable[Action]) -> list[State]:
    return list(itertools.accumulate(actions, env.successor, initial=state))


def is_route(env: Any, state: State, actions: Iterable[Action]) -> bool:
    """Whether the actions are legal in turn and end at the goal."""
    for action in actions:
        if not env.is_legal(state, action):
            return False
        state = env.successor(state, action)
    return bool(env.is_goal(state))


def shortened(env: Any, state: State, actions: list[Action], budget: Budget) -> list[Action]:
    """Drop each move, with those that then become illegal, if the goal is still reached."""
    states, position = states_along(env, state, actions), 0
    while position < len(actions) and budget:
        state, kept, dropped = states[position], [], 0
        for later in range(position + 1, len(actions)):
            budget.spent += 3
            if env.is_legal(state, actions[later]):
                state = env.successor(state, actions[later])
                kept.append(actions[later])
            elif (dropped := dropped + 1) > MOST_DROPPED:
                break
            if state == states[later + 1]:  # back on the route
                state, kept = states[-1], kept + actions[later + 1 :]
                break
        if env.is_goal(state):
            actions = actions[:position] + kept
            states[position:] = states_along(env, states[position], kept)
            budget.spent += 2 * len(kept)
        else:
            position += 1
    return actions

"""What the learners ask of a Gymnasium environment: one required protocol and optional abilities.

Environments need not inherit from these. Every method takes the state it speaks of, so a state
holds all that matters to a decision, the goal included.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np

from rrl.errors import InputError
from rrl.graph import Graph, GraphEdit

State: TypeAlias = Any  # immutable and hashable
Action: TypeAlias = Any  # hashable, and accepted by `step`


@runtime_checkable
class Relational(Protocol):
    """All that the `gp`, `tg`, `rib` and `tabular` agents need. Moves may be stochastic."""

    @property
    def state(self) -> Hashable:
        """The current state."""

    def legal_actions(self, state: State) -> Iterable[Action]:
        """The actions open in a state, in an order that is the same in every process."""

    def encode(self, state: State, action: Action) -> Graph:
        """A state and an action as one graph."""


@runtime_checkable
class Guided(Protocol):
    """A good policy, for guided episodes."""

    def guide(self, state: State, rng: np.random.Generator) -> Action: ...


@runtime_checkable
class KnownOptimum(Protocol):
    """The fewest steps to the goal, or None where unknown. Only evaluation reads it."""

    def optimal_steps(self, state: State) -> int | None: ...


@runtime_checkable
class Described(Protocol):
    """Actions in words, for explanations and plans."""

    def describe(self, state: State, action: Action) -> str: ...


@runtime_checkable
class OneStepModel(Protocol):
    """A deterministic model of a goal-reaching environment, which the `transfer` agent needs."""

    def successor(self, state: State, action: Action) -> State: ...

    def is_goal(self, state: State) -> bool: ...

    def state_graph(self, state: State) -> Graph:
        """A state with its goal, and no action."""


@runtime_checkable
class Editable(Protocol):
    """Moves as edits to `state_graph(state)`, so that scoring one need not rebuild the graph."""

    def edit(self, state: State, action: Action) -> GraphEdit: ...


@runtime_checkable
class Symmetric(Protocol):
    """One action of each set whose successors have isomorphic graphs."""

    def distinct_actions(self, state: State) -> Iterable[Action]: ...


@runtime_checkable
class TaskSet(Protocol):
    """A fixed list of tasks, for a curriculum. `reset(options={"task": i})` starts one."""

    @property
    def task_sizes(self) -> Sequence[int]: ...


def missing(env: object, ability: type) -> list[str]:
    """The members of a protocol that an unwrapped environment does not have."""
    names = [name for name in vars(ability) if not name.startswith("_")]
    # The class is asked first, as the property `state` may raise before the first reset.
    return [name for name in names if not (hasattr(type(env), name) or hasattr(env, name))]


def require(env: object, ability: type, purpose: str) -> Any:
    """The unwrapped environment, or an error that says what it lacks for `purpose`."""
    env = getattr(env, "unwrapped", env)
    if lacking := missing(env, ability):
        raise InputError(f"{purpose} needs {type(env).__name__} to have {', '.join(lacking)}")
    return env

"""What learning preferences asks of an environment, beyond the abilities in `rrl.protocols`."""

from collections.abc import Iterable
from typing import Protocol

from rrl.graph import Edge, GraphEdit
from rrl.protocols import Action, State


class Searchable(Protocol):
    """A `TaskSet` whose moves change only edges, and whose actions are tuples of labels."""

    def start(self, task: int) -> State: ...

    def is_legal(self, state: State, action: Action) -> bool: ...

    def unmet_goals(self, state: State) -> Iterable[Edge]:
        """The edges of the state's graph that stand for them. Only a hint, for a first route."""

    def new_actions(self, before: State, after: State) -> Iterable[Action]:
        """Actions of `after` that the move from `before` helped to make legal. Only a hint."""

    def edit_between(self, before: State, after: State) -> GraphEdit | None:
        """From one state's graph to another's, or None if they belong to different tasks."""

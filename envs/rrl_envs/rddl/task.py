"""One instance: its states, legal actions, graphs and simulator."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyRDDLGym.core.compiler.model import RDDLLiftedModel
from pyRDDLGym.core.parser.rddl import RDDL

from rrl.errors import InputError
from rrl.graph import ActionGraphs
from rrl_envs.rddl.choices import NO_MORE, Choices, Chosen
from rrl_envs.rddl.constraints import Constraint
from rrl_envs.rddl.encoding import Encoding
from rrl_envs.rddl.expressions import conjuncts, mentioned
from rrl_envs.rddl.fluents import Fluents, Vector
from rrl_envs.rddl.legality import Legality
from rrl_envs.rddl.parsing import one_line, reported
from rrl_envs.rddl.simulator import Simulator

REMEMBERED = 500_000  # legal actions, over all the states for which a task keeps them


class State(NamedTuple):
    task: Task
    fluents: bytes
    chosen: Chosen = ()  # the actions of this step so far

    @property
    def vector(self) -> Vector:
        return np.frombuffer(self.fluents, self.task.states.dtype)


class Menu(NamedTuple):
    actions: tuple[int, ...]
    marks: NDArray[np.int32]


class Task:
    """It keeps nothing of an episode, so environments can share it."""

    def __init__(self, name: str, tree: RDDL) -> None:
        self.name, self._tree = name, tree
        with reported(name):
            self.model = model = RDDLLiftedModel(tree)
            if model.observ_fluents:
                raise InputError(
                    "partial observability is not supported, and "
                    f"{next(iter(model.observ_fluents))} is an observ-fluent"
                )
            # pyRDDLGym reads the older state-action-constraints, and then ignores them.
            rules = [*model.preconditions, *tree.domain.constraints]
            model.preconditions = [r for r in rules if mentioned(r) & model.action_fluents.keys()]
            self._simulator = Simulator(model)
            self.states = Fluents(self._simulator, "state-fluent")
            self.choices = Choices(self._simulator)
        self.statics = Fluents(self._simulator, "non-fluent")
        self.encoding = Encoding(model, self.states, self.statics, self.choices)
        self.initial = State(self, self.states.initial.tobytes())
        self.horizon: int = model.horizon
        self._limit: int = model.max_allowed_actions

        parts = (part for rule in model.preconditions for part in conjuncts(rule))
        self._rules = [part for part in parts if mentioned(part) & model.action_fluents.keys()]
        names = set().union(*map(mentioned, self._rules))
        self._relevant = np.zeros(self.states.size, bool)
        for fluent in self.states:
            self._relevant[fluent.places] = fluent.name in names
        self.once = functools.cache(lambda build: build(self))  # keeps what others make of it
        self._legality = functools.lru_cache(16)(self._find_legality)
        self._menu = functools.lru_cache(16 + REMEMBERED // len(self.choices))(self._find_menu)
        with reported(name):
            if not self.menu(self.initial).actions:
                raise InputError("no action satisfies the constraints in the initial state")

    def __reduce__(self) -> tuple[Any, ...]:
        return Task, (self.name, self._tree)

    def __deepcopy__(self, memo: object) -> Task:
        return self

    def __repr__(self) -> str:
        return f"<RDDL instance {self.name}>"

    def menu(self, state: State) -> Menu:
        """The legal actions, remembered under the fluents that the constraints mention."""
        relevant = state.vector[self._relevant].tobytes() if self._rules else b""
        return self._menu(relevant, state.chosen)

    def graphs(self, state: State) -> ActionGraphs:
        return self.encoding.graphs(state.vector, state.chosen, self.menu(state).marks)

    def name_vertices(self) -> dict[int, str]:
        return self.encoding.name_vertices()

    def graphs_of(self, state: State, action: int) -> ActionGraphs:
        marks = self.encoding.marks.of(np.array([action]))
        return self.encoding.graphs(state.vector, state.chosen, marks)

    def choose(self, state: State, action: int) -> tuple[State, bool]:
        """The state with a legal action added, and whether that completes the step."""
        if action == NO_MORE:
            return state, True
        state = State(self, state.fluents, tuple(sorted((*state.chosen, action))))
        return state, len(state.chosen) == self._limit or self.menu(state).actions == (NO_MORE,)

    def simulate(self, state: State, rng: np.random.Generator) -> tuple[State, float, bool, bool]:
        """The next state, the reward, whether it is terminal and whether it breaks an invariant."""
        simulator = self._simulator
        simulator.rng = rng
        simulator.subs.update(self.states.tensors(state.vector))
        actions = self.choices.fluents.tensors(self.choices.vector(state.chosen))
        try:
            tensors, reward, terminal = simulator.step(actions)
            broken = not simulator.check_state_invariants(silent=True)
        except Exception as error:  # such as a probability above 1
            raise one_line(error, self.name) from error
        return State(self, self.states.vector(tensors).tobytes()), reward, terminal, broken

    def _find_legality(self, relevant: bytes) -> Legality:
        vector = self.states.initial.copy()
        vector[self._relevant] = np.frombuffer(relevant, vector.dtype)
        tensors = self._simulator.init_values | self.states.tensors(vector)
        actions = self.choices.fluents
        constraints = [Constraint(rule, self._simulator, actions, tensors) for rule in self._rules]
        return Legality(self.choices, constraints, self._limit)

    def _find_menu(self, relevant: bytes, chosen: Chosen) -> Menu:
        actions = self._legality(relevant).actions(chosen)
        return Menu(tuple(actions.tolist()), self.encoding.marks.of(actions))

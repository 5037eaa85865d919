"""A task's rules over lanes. A lane holds the state fluents, and a flag for each chosen action."""

import logging
from collections.abc import Sequence

import numpy as np

from rrl.batches import Flags, LaneGraphs, Lanes, Luck, Outcomes, Positions, Simulator
from rrl_envs.rddl.batches.circuit import ONE, ZERO, UnsupportedError
from rrl_envs.rddl.batches.graphs import Graphs
from rrl_envs.rddl.batches.kernel import Op
from rrl_envs.rddl.batches.legality import legal_nodes
from rrl_envs.rddl.batches.program import Program, fits_single
from rrl_envs.rddl.batches.rules import Rules
from rrl_envs.rddl.choices import NO_MORE
from rrl_envs.rddl.task import State, Task

log = logging.getLogger(__name__)


def compiled(task: Task) -> Simulator | None:
    try:
        return LaneSimulator(task)
    except UnsupportedError as error:
        log.warning("%s runs through pyRDDLGym, as batches cannot have %s", task.name, error)
        return None


class LaneSimulator:
    def __init__(self, task: Task) -> None:
        self._task, self.actions = task, range(len(task.choices))
        if task.ends_at_once:
            raise UnsupportedError("a terminal start")
        rules = Rules(task)
        c = rules.circuit
        legal = legal_nodes(rules)
        self._asks = legal is None
        stuck = forced = ZERO
        if legal is not None:
            more = c.any(legal[1:])
            forced = c.negated(rules.after_choice([more])[0])
            stuck = c.negated(rules.after_step([c.any(legal)])[0])
        self._rows = task.states.size + (len(rules.flags) if rules.limit > 1 else 0)
        full = c.negated(rules.after_choice([rules.room])[0])
        complete = c.any([rules.stops, full, forced]) if rules.limit > 1 else ONE
        kept = [
            c.apply(Op.IF, complete, *pair) for pair in zip(rules.next, rules.state, strict=True)
        ]
        kept += [c.apply(Op.IF, complete, ZERO, flag) for flag in rules.chosen]
        reward = c.apply(Op.IF, complete, rules.reward, ZERO)
        ended = c.all([complete, c.any([rules.ended, stuck])])
        outputs = [*kept[: self._rows], ended, c.negated(complete)]
        legal = rules.before_choice(legal or [])
        single = fits_single(
            c, outputs + legal + [n for n in c.below([reward]) if c.ranges[n].whole]
        )
        self._dtype = np.float32 if single else np.float64
        self._step, self._legal = Program(c, [*outputs, reward]), Program(c, legal)
        self._graphs = Graphs(task, self._rows)

    def lanes(self, states: Sequence[State]) -> Lanes:
        size = self._task.states.size
        lanes = np.zeros((self._rows, len(states)), self._dtype)
        for lane, state in enumerate(states):
            lanes[:size, lane] = state.vector
            for action in state.chosen:
                lanes[size + action - 1, lane] = 1
        return lanes

    def state(self, lanes: Lanes, lane: int) -> State:
        states = self._task.states
        vector = (lanes[: states.size, lane] + 0).astype(states.dtype)  # -0.0 + 0 is 0.0
        chosen = np.flatnonzero(lanes[states.size :, lane]) + 1
        return State(self._task, vector.tobytes(), tuple(chosen.tolist()))

    def legal(self, lanes: Lanes) -> Flags:
        if not self._asks:
            return self._legal(lanes) > 0
        legal = np.zeros((len(self.actions), lanes.shape[1]), bool)
        for lane in range(lanes.shape[1]):
            legal[list(self._task.menu(self.state(lanes, lane)).actions), lane] = True
        return legal

    def step(self, lanes: Lanes, actions: Positions, luck: Luck) -> Outcomes:
        actions, luck = (
            np.ascontiguousarray(actions, np.intp),
            np.ascontiguousarray(luck, np.uint64),
        )
        rows = self._step(lanes, actions, luck)
        if self._asks:
            forced = np.flatnonzero((rows[-2] > 0) & ~self.legal(rows[:-3])[1:].any(axis=0))
            stops = np.full(len(forced), NO_MORE)
            rows[:, forced] = self._step(rows[:-3, forced], stops, luck[forced])
            rows[-3] += ~self.legal(rows[:-3]).any(axis=0)
        return Outcomes(rows[:-3], rows[-1].astype(float), rows[-3] > 0, rows[-2] > 0)

    def graphs(self, lanes: Lanes, legal: Flags) -> LaneGraphs:
        return self._graphs(lanes)

"""The rules of a task as nodes of one circuit."""

from collections.abc import Sequence

import numpy as np

from rrl_envs.rddl.batches.circuit import TRUTH, ZERO, Circuit, Range
from rrl_envs.rddl.batches.grounding import Grounder, Nodes, constants
from rrl_envs.rddl.batches.kernel import Op
from rrl_envs.rddl.choices import NO_MORE
from rrl_envs.rddl.fluents import Fluent, Fluents
from rrl_envs.rddl.task import Task


class Rules:
    """The inputs are the `state` fluents, the `flags` of actions 1, 2, ..., and the next action."""

    def __init__(self, task: Task) -> None:
        self.circuit = c = Circuit()
        self._task, model, self.choices = task, task.model, task.choices
        self.limit = min(model.max_allowed_actions, task.choices.fluents.size)
        self.state = [
            c.leaf(Op.INPUT, place, self._range(fluent))
            for fluent in task.states
            for place in fluent.places.ravel().tolist()
        ]
        actions = range(1, len(task.choices))
        self.flags = [c.leaf(Op.INPUT, len(self.state) + a - 1, TRUTH) for a in actions]
        self.room = c.apply(Op.LESS, c.apply(Op.ADD, *self.flags), c.constant(self.limit))
        action = c.leaf(Op.ACTION, 0, Range(0, len(actions), True))
        self.stops = c.apply(Op.EQUAL, action, c.constant(NO_MORE))
        self.chosen = [  # the flags with that action added
            c.any([flag, c.apply(Op.EQUAL, action, c.constant(a))])
            for a, flag in zip(actions, self.before_choice(self.flags), strict=True)
        ]

        given = _tensors(task.statics, constants(c, task.statics.initial))
        given |= _tensors(task.states, self.state)
        before = Grounder(model, c, given | self._action_tensors(self.flags))
        self.constraint = c.all(map(before.node, model.preconditions))
        step = Grounder(model, c, given | self._action_tensors(self.chosen))
        following = {f.name: step.fluent(model.next_state[f.name]) for f in task.states}
        self.next = [node for tensor in following.values() for node in tensor.ravel().tolist()]
        self.reward = step.node(model.reward)
        for name in model.cpfs:
            step.fluent(name)
        step.tensors = given | following  # so that derived fluents follow the next state
        broken = c.negated(c.all(map(step.node, model.invariants)))
        self.ended = c.any([broken, *map(step.node, model.terminations)])

    def before_choice(self, nodes: Sequence[int]) -> list[int]:
        """With a limit of one action, lanes have no flags, since no choice is ever under way."""
        unset = dict.fromkeys(self.flags if self.limit <= 1 else (), ZERO)
        return self.circuit.substituted(nodes, unset)

    def after_choice(self, nodes: Sequence[int]) -> list[int]:
        return self.circuit.substituted(nodes, dict(zip(self.flags, self.chosen, strict=True)))

    def after_step(self, nodes: Sequence[int]) -> list[int]:
        changes = dict(zip(self.state, self.next, strict=True)) | dict.fromkeys(self.flags, ZERO)
        return self.circuit.substituted(nodes, changes)

    def _range(self, fluent: Fluent) -> Range:
        if objects := self._task.model.type_to_objects.get(fluent.range):
            return Range(0, len(objects) - 1, True)
        return TRUTH if fluent.range == "bool" else Range()

    def _action_tensors(self, flags: Sequence[int]) -> dict[str, Nodes]:
        c, choices = self.circuit, self.choices
        nodes = constants(c, choices.fluents.initial).tolist()
        for flag, place, value in zip(flags, choices.places[1:], choices.values[1:], strict=True):
            nodes[place] = c.apply(Op.IF, flag, c.constant(value), nodes[place])
        return _tensors(choices.fluents, nodes)


def _tensors(fluents: Fluents, nodes: Sequence[int] | Nodes) -> dict[str, Nodes]:
    vector = np.asarray(nodes, np.int32)
    return {fluent.name: np.asarray(vector[fluent.places]) for fluent in fluents}

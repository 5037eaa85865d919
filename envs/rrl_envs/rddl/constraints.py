"""Action constraints, checked for many sets of actions at once."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pyRDDLGym.core.parser.expr import Expression
from pyRDDLGym.core.simulator import RDDLSimulator

from rrl.arrays import Array
from rrl.errors import InputError
from rrl_envs.rddl.expressions import mentioned, operands
from rrl_envs.rddl.fluents import Fluents, Indices
from rrl_envs.rddl.intervals import OPERATORS, RISING, Interval, opaque, rising

# From bounds on the action fluents, [batch, place], to bounds on an expression, [batch, *objects].
Bounds: TypeAlias = Callable[[Array, Array], Interval]


class Constraint:
    """A conjunct in one state. It has a row for each value of its free variables."""

    def __init__(
        self,
        expression: Expression,
        simulator: RDDLSimulator,
        actions: Fluents,
        tensors: Mapping[str, Any],
    ) -> None:
        self._simulator = simulator
        self._actions = {fluent.name: fluent.places for fluent in actions}
        self._tensors = {**tensors, **self._actions}  # so an action fluent evaluates to its places
        self._leaves: list[Indices] = []
        self._bounds = self._compile(expression)
        self.size = max(leaf.size for leaf in self._leaves)

    def holds(self, low: Array, high: Array) -> NDArray[np.bool_]:
        """For each item of the batch and each row, whether it might hold between these bounds."""
        return self._bounds(low, high)[1] > 0

    def places(self, row: tuple[int, ...] = ()) -> Indices:
        """The action fluents that a row depends on, or that any does."""
        return np.concatenate([np.ravel(leaf[row]) for leaf in self._leaves])

    def _compile(self, expression: Expression) -> Bounds:
        simulator, (kind, name) = self._simulator, expression.etype
        acting = [e for e in operands(expression) if mentioned(e) & self._actions.keys()]
        if not acting:
            value = np.asarray(simulator._sample(expression, self._tensors))
            if kind == "pvar" and name in self._actions:
                self._leaves.append(value)
                return lambda low, high: (low[:, value], high[:, value])
            known = value.astype(float)[None]
            return lambda low, high: (known, known)

        operator: Callable[..., Interval]
        functions = {"/": np.divide} | simulator.UNARY | simulator.BINARY
        if kind == "aggregation" and name not in ("argmin", "argmax"):
            axes = np.atleast_1d(simulator.traced.cached_sim_info(expression)[1]) + 1
            rule = rising if name in RISING else opaque
            function = simulator.AGGREGATION_OPS[name]
            operator = functools.partial(rule, function, tuple(axes))
        elif kind != "pvar" and name in OPERATORS:
            operator = OPERATORS[name]
        elif kind != "pvar" and name in functions:
            operator = functools.partial(opaque, functions[name], ())
        else:
            raise InputError(f"an action constraint cannot have an action fluent inside {name}")
        compiled = [self._compile(operand) for operand in operands(expression)]
        return lambda low, high: operator(*(operand(low, high) for operand in compiled))

"""Bounds on an RDDL expression, for a batch of bounds on the action fluents.

Truth values are 0 and 1. The bounds meet wherever those of the action fluents do.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rrl.arrays import Array

Interval: TypeAlias = tuple[Array, Array]  # lowest and highest

LARGE = 1e30  # stands for no bound, and unlike infinity can be multiplied by 0


def _minus(a: Interval, b: Interval | None = None) -> Interval:
    return (-a[1], -a[0]) if b is None else (a[0] - b[1], a[1] - b[0])


def _times(a: Interval, b: Interval) -> Interval:
    corners = [x * y for x in a for y in b]
    return functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)


def _at_most(a: Interval, b: Interval) -> Interval:
    return (a[1] <= b[0]).astype(float), (a[0] <= b[1]).astype(float)


def _equal(a: Interval, b: Interval) -> Interval:
    return _least(_at_most(a, b), _at_most(b, a))


def _not(a: Interval, b: Interval | None = None) -> Interval:
    low, high = a if b is None else _equal(a, b)  # between two operands it is "exclusive or"
    return 1 - high, 1 - low


def _least(a: Interval, b: Interval) -> Interval:
    return np.minimum(a[0], b[0]), np.minimum(a[1], b[1])


def _most(a: Interval, b: Interval) -> Interval:
    return np.maximum(a[0], b[0]), np.maximum(a[1], b[1])


def _if(test: Interval, a: Interval, b: Interval) -> Interval:
    low, high = _least(a, b)[0], _most(a, b)[1]
    return (
        np.where(test[0], a[0], np.where(test[1], low, b[0])),
        np.where(test[0], a[1], np.where(test[1], high, b[1])),
    )


OPERATORS: dict[str, Callable[..., Interval]] = {
    "+": lambda a, b: (a[0] + b[0], a[1] + b[1]),
    "-": _minus,
    "*": _times,
    "<=": _at_most,
    ">=": lambda a, b: _at_most(b, a),
    "<": lambda a, b: _not(_at_most(b, a)),
    ">": lambda a, b: _not(_at_most(a, b)),
    "==": _equal,
    "<=>": _equal,
    "~=": _not,
    "~": _not,
    "^": _least,
    "&": _least,
    "min": _least,
    "|": _most,
    "max": _most,
    "=>": lambda a, b: _most(_not(a), b),
    "if": _if,
}
RISING = ("sum", "avg", "minimum", "maximum", "forall", "exists")  # aggregations


def rising(function: Callable[..., Array], axes: tuple[int, ...], a: Interval) -> Interval:
    """An aggregation that never falls when a term rises."""
    return 1.0 * function(a[0], axis=axes), 1.0 * function(a[1], axis=axes)


def opaque(function: Callable[..., Array], axes: tuple[int, ...], *operands: Interval) -> Interval:
    """Any function, or aggregation over axes: unbounded until all of its operands are known."""
    known = functools.reduce(np.logical_and, (low == high for low, high in operands))
    with np.errstate(all="ignore"):
        value = function(*(low for low, _ in operands), **({"axis": axes} if axes else {}))
    known = known.all(axis=axes)
    return np.where(known, value, -LARGE), np.where(known, value, LARGE)

"""The kernel interface."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rrl.errors import InputError
from rrl.graph import Graph, as_graph
from rrl.renumbering import renumbered

Array: TypeAlias = NDArray[np.float64]


class Kernel(ABC):
    """A similarity between items. Subclasses are frozen dataclasses that define `matrix`.

    There is no fit step, and a value never depends on what else is in the batch.
    """

    def __call__(self, xs: Iterable[Any], ys: Iterable[Any] | None = None) -> Array:
        """The matrix of k(x, y), or of `xs` against themselves."""
        rows = self.items(xs)
        columns = rows if ys is None else self.items(ys)
        if not rows or not columns:
            return np.zeros((len(rows), len(columns)))
        return self.matrix(rows, columns)

    def diag(self, xs: Iterable[Any]) -> Array:
        """The vector of k(x, x)."""
        return self.diagonal(self.items(xs))

    def items(self, xs: Iterable[Any]) -> list[Any]:
        """A caller's batch, prepared."""
        if isinstance(xs, Graph | str) or hasattr(xs, "is_directed"):
            raise TypeError("pass a list, even of one item: kernel([x]), not kernel(x)")
        return [self.prepare(x) for x in xs]

    @property
    def definite(self) -> bool:
        """Whether every Gram matrix is positive semidefinite."""
        return True

    def prepare(self, x: Any) -> Any:
        """Check and convert one item. A prepared item passes through unchanged."""
        return x

    @abstractmethod
    def matrix(self, xs: Sequence[Any], ys: Sequence[Any]) -> Array:
        """A new matrix for prepared, non-empty batches. `ys is xs` for a Gram matrix."""

    def diagonal(self, xs: Sequence[Any]) -> Array:
        """`diag` of prepared items."""
        return np.array([self.matrix(one := [x], one)[0, 0] for x in xs])

    def key(self, x: Any) -> Hashable | None:
        """Equal only for prepared items that this kernel cannot tell apart; None if unknown."""
        return x if isinstance(x, Graph) else None

    def index(self) -> Index:
        """An empty store of items to compare others with."""
        return Index(self)


class GraphKernel(Kernel):
    """A kernel on `Graph`s and networkx graphs that ignores how vertices are numbered."""

    def prepare(self, x: Any) -> Graph:
        return as_graph(x)

    def key(self, x: Graph) -> Hashable:
        return renumbered(x)


class Index:
    """A learner's prepared examples. Subclasses keep work that each comparison would repeat."""

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.stored: list[Any] = []

    def extend(self, xs: Sequence[Any]) -> None:
        self.stored.extend(xs)

    def remove(self, position: int) -> None:
        del self.stored[position]

    def cross(self, xs: Sequence[Any]) -> Array:
        """A new matrix with a row for each of `xs` and a column for each stored item."""
        return self.kernel(xs, self.stored)

    def diagonal(self, xs: Sequence[Any]) -> Array:
        return self.kernel.diagonal(xs)


def check_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    """Refuse a parameter that is not a finite positive number."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value) or value < 0 or (value == 0 and not or_zero):
        least = "zero or more" if or_zero else "above zero"
        raise InputError(f"{name} must be finite and {least}, not {value!r}")

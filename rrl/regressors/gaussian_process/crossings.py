"""The covariances of some graphs with a Gaussian process's examples, kept for the next time."""

import itertools
import weakref
from collections.abc import Hashable, Sequence

import numpy as np

from rrl.arrays import Array
from rrl.kernels.base import Index

CELLS = 1 << 16  # are computed at once, so that they stay in cache


class Crossings:
    """Value iteration asks again for much the same moves, with a few more examples."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._rows: dict[Hashable, int] = {}
        self._matrix = np.zeros((0, 0))
        self._buffers = [np.zeros(0), np.zeros(0)]  # they take turns, as new memory is slow
        self._previous = weakref.ref(self._matrix)  # if it is still in use, so is its buffer
        self._columns: list[int] = []  # there, of the first examples

    def __reduce__(self) -> tuple[type["Crossings"], tuple[Index]]:
        return Crossings, (self._index,)  # the rest is large, and can be computed again

    def remove(self, position: int) -> None:
        del self._columns[position : position + 1]

    def __call__(self, xs: Sequence[Hashable]) -> Array:
        """A row for each of `xs`. It must not be changed."""
        index, known = self._index, len(self._columns)
        rows = np.fromiter(map(self._rows.get, xs, itertools.repeat(-1)), np.intp, len(xs))
        old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        if not len(new) and known == len(index.stored) == len(self._matrix.T):
            return self._matrix[rows]  # as for a shortlist, after which the others are wanted again
        size = len(xs) * len(index.stored)
        if size > len(self._buffers[0]) or self._previous() is not None:
            self._buffers[0] = np.empty(size + size // 4)
        matrix = self._buffers[0][:size].reshape(len(xs), len(index.stored))
        columns = np.array(self._columns, np.intp)
        for part in _parts(old, len(index.stored) - known):
            if (latest := index.cross_from([xs[i] for i in part], known)) is None:
                new = np.append(new, part)
            else:
                kept = self._matrix.take(rows[part], axis=0)
                matrix[part, :known] = kept.take(columns, axis=1) if known < len(kept.T) else kept
                matrix[part, known:] = latest
        for part in _parts(new, len(index.stored)):
            matrix[part] = index.cross([xs[i] for i in part])
        self._previous = weakref.ref(self._matrix)
        self._rows, self._matrix = dict(zip(xs, itertools.count())), matrix
        self._columns = list(range(len(index.stored)))
        self._buffers.reverse()
        return matrix


def _parts(rows: np.ndarray, width: int) -> list[list[int]]:
    step = CELLS // max(width, 64) + 1
    return [rows[start : start + step].tolist() for start in range(0, len(rows), step)]

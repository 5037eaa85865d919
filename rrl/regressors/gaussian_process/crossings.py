"""The covariances of some graphs with a Gaussian process's examples, kept for the next time."""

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
        self._columns: list[int] = []  # there, of the first examples

    def remove(self, position: int) -> None:
        del self._columns[position : position + 1]

    def __call__(self, xs: Sequence[Hashable]) -> Array:
        """A row for each of `xs`. It must not be changed."""
        index, known = self._index, len(self._columns)
        matrix = np.empty((len(xs), len(index.stored)))
        rows = np.array([self._rows.get(x, -1) for x in xs], np.intp)
        old, new = np.flatnonzero(rows >= 0), np.flatnonzero(rows < 0)
        columns = slice(known) if known == self._matrix.shape[1] else self._columns
        for part in _parts(old, len(index.stored) - known):
            if (latest := index.cross_from([xs[i] for i in part], known)) is None:
                new = np.append(new, part)
            else:
                matrix[part, :known], matrix[part, known:] = (
                    self._matrix[rows[part]][:, columns],
                    latest,
                )
        for part in _parts(new, len(index.stored)):
            matrix[part] = index.cross([xs[i] for i in part])
        self._rows, self._matrix = {x: i for i, x in enumerate(xs)}, matrix
        self._columns = list(range(len(index.stored)))
        return matrix


def _parts(rows: np.ndarray, width: int) -> list[list[int]]:
    step = CELLS // max(width, 64) + 1
    return [rows[start : start + step].tolist() for start in range(0, len(rows), step)]

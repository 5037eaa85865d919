"""Givens rotations of a Cholesky factor, in place. Importing this module loads numba."""

import math

import numpy as np

from rrl.arrays import Array
from rrl.jit import jit


@jit
def downdate(columns: Array, size: int, position: int, amount: float) -> bool:
    """Turn the factor of C into that of C less an amount on its diagonal. False if none exists.

    `columns` is Lᵀ. The rotations that fold p = L⁻¹v into a unit vector give the factor of C − vvᵀ.
    """
    p, spare = np.zeros(size), np.zeros(size)
    p[position] = math.sqrt(amount)
    for j in range(position, size):
        share = p[j] / columns[j, j]
        p[j] = share
        rest, column = p[j + 1 :], columns[j, j + 1 : size]
        for i in range(np.uint64(len(rest))):
            rest[i] -= share * column[i]
    left = 1 - (p * p).sum()
    if not left > 0:
        return False
    norm = math.sqrt(left)
    for j in range(size - 1, position - 1, -1):
        before, norm = norm, math.hypot(norm, p[j])
        _rotate(spare[j:], columns[j, j:size], before / norm, p[j] / norm)
    return True


@jit
def fold(columns: Array, size: int, position: int) -> None:
    """Rotate one column into those after it, so that it can go."""
    spare = columns[position, :size].copy()
    for j in range(position + 1, size):
        norm = math.hypot(columns[j, j], spare[j])
        _rotate(columns[j, j:size], spare[j:], columns[j, j] / norm, spare[j] / norm)


@jit
def _rotate(x: Array, y: Array, cosine: float, sine: float) -> None:
    for i in range(np.uint64(len(x))):
        x[i], y[i] = cosine * x[i] + sine * y[i], cosine * y[i] - sine * x[i]

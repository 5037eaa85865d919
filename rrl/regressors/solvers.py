"""Two ways to solve with a covariance matrix C that changes one example at a time, each in O(n²).

Both keep a lower triangle in a padded buffer that grows geometrically, which BLAS updates in place.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from rrl.kernels.base import Array

RESIDUAL_TOLERANCE = 1e-9


class PrecisionLost(ArithmeticError):
    """Rounding has made a solver unreliable."""


class Solver(ABC):
    PADDING: float  # on the diagonal of the buffer's unused part

    def __init__(self) -> None:
        self.size = 0
        self._buffer: Array = np.zeros((0, 0), order="F")
        self._reserve(0)

    @abstractmethod
    def append(self, column: Array, variance: float, noise: float) -> None:
        """Add an example with covariances `column`, and `variance + noise` on the diagonal."""

    @abstractmethod
    def lower_noise(self, position: int, amount: float) -> None:
        """Subtract from one entry of the diagonal."""

    @abstractmethod
    def remove(self, position: int, column: Array) -> None:
        """Drop an example, whose column of C is given."""

    @abstractmethod
    def solve(self, vector: Array) -> Array:
        """C⁻¹v."""

    @abstractmethod
    def quadratic(self, rows: Array) -> Array:
        """vᵀC⁻¹v for each row v."""

    @abstractmethod
    def inverse_diagonal(self) -> Array: ...

    @abstractmethod
    def log_determinant(self) -> float: ...

    def get_state(self) -> dict[str, Any]:
        triangle, _ = lapack.dtrttp(self._used, uplo="L") if self.size else (np.zeros(0), 0)
        return {"size": self.size, "capacity": len(self._buffer), "triangle": triangle}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._reserve(state["capacity"])  # BLAS rounds differently at another size
        self.size = state["size"]
        if self.size:
            self._used[:] = lapack.dtpttr(self.size, state["triangle"], uplo="L")[0]

    @property
    def _used(self) -> Array:
        return self._buffer[: self.size, : self.size]

    def _padded(self, values: Array) -> Array:
        padded = np.zeros((*values.shape[:-1], len(self._buffer)))
        padded[..., : values.shape[-1]] = values
        return padded

    def _grow(self) -> None:
        if self.size == len(self._buffer):
            self._reserve(self.size + self.size // 16 + 16)
        self.size += 1

    def _reserve(self, capacity: int) -> None:
        used, capacity = self._used, max(capacity, 16)
        self._buffer = np.zeros((capacity, capacity), order="F")
        np.fill_diagonal(self._buffer, self.PADDING)
        self._used[:] = used

    def _close_gap(self, position: int) -> None:
        used = self._used
        used[position:-1, :position] = used[position + 1 :, :position]
        used[position:-1, position:-1] = used[position + 1 :, position + 1 :]
        used[-1] = 0
        used[-1, -1] = self.PADDING
        self.size -= 1


class Inverse(Solver):
    """Keeps C⁻¹ by the partitioned inverse equations (book 2.1.8), and watches it for drift."""

    PADDING = 0.0

    def __init__(self) -> None:
        super().__init__()
        self._row_sums = np.zeros(0)  # C·1, which checks a solution in O(n)
        self._log_determinant = 0.0

    def append(self, column: Array, variance: float, noise: float) -> None:
        # With u = C⁻¹k and the pivot s = c − kᵀu:
        #   [C  k]⁻¹   [C⁻¹ + uuᵀ/s   −u/s]
        #   [kᵀ c]   = [−uᵀ/s          1/s]
        u = self.solve(column)
        pivot = variance + noise - column @ u
        if not pivot > 0.999 * noise:  # exactly, it is the noise plus a variance
            raise PrecisionLost
        self._grow()
        self._add_outer(1 / pivot, np.append(u, -1.0))
        self._row_sums = np.append(self._row_sums + column, column.sum() + variance + noise)
        self._log_determinant += math.log(pivot)

    def lower_noise(self, position: int, amount: float) -> None:
        u = self._column(position)
        pivot = 1 - amount * u[position]  # Sherman and Morrison
        if not pivot > 0:
            raise PrecisionLost
        self._add_outer(amount / pivot, u)
        self._row_sums[position] -= amount
        self._log_determinant += math.log(pivot)

    def remove(self, position: int, column: Array) -> None:
        u = self._column(position)  # the equations of `append`, read backwards
        if not u[position] > 0:
            raise PrecisionLost
        self._add_outer(-1 / u[position], u)
        self._close_gap(position)
        self._row_sums = np.delete(self._row_sums - column, position)
        self._log_determinant += math.log(u[position])

    def solve(self, vector: Array) -> Array:
        solution: Array = blas.dsymv(1.0, self._buffer, self._padded(vector), lower=1)[: self.size]
        residual = self._row_sums @ solution - vector.sum()
        if not abs(residual) <= RESIDUAL_TOLERANCE * np.abs(vector).sum():
            raise PrecisionLost
        return solution

    def quadratic(self, rows: Array) -> Array:
        padded = self._padded(rows).T
        if len(rows) == 1:
            solutions = blas.dsymv(1.0, self._buffer, padded[:, 0], lower=1)[:, None]
        else:
            solutions = blas.dsymm(1.0, self._buffer, padded, lower=1)
        return np.asarray((padded * solutions).sum(axis=0))

    def inverse_diagonal(self) -> Array:
        return self._used.diagonal()

    def log_determinant(self) -> float:
        return self._log_determinant

    def get_state(self) -> dict[str, Any]:
        own = {"row_sums": self._row_sums.copy(), "log_determinant": self._log_determinant}
        return super().get_state() | own

    def set_state(self, state: Mapping[str, Any]) -> None:
        super().set_state(state)
        self._row_sums = np.array(state["row_sums"])
        self._log_determinant = state["log_determinant"]

    def _column(self, position: int) -> Array:
        return np.concatenate([self._used[position, :position], self._used[position:, position]])

    def _add_outer(self, factor: float, u: Array) -> None:
        blas.dsyr(factor, self._padded(u), a=self._buffer, lower=1, overwrite_a=1)


class Cholesky(Solver):
    """Keeps L with C = LLᵀ, which stays accurate at far less noise than an inverse does."""

    PADDING = 1.0

    def append(self, column: Array, variance: float, noise: float) -> None:
        row = self._forward(column)[: self.size]
        pivot = variance + noise - row @ row
        if not pivot > 0.5 * noise:
            raise PrecisionLost
        self._grow()
        self._used[-1] = np.append(row, math.sqrt(pivot))

    def lower_noise(self, position: int, amount: float) -> None:
        # The rotations that fold p = L⁻¹v into a unit vector turn L into the factor of C − vvᵀ.
        v = np.zeros(self.size)
        v[position] = math.sqrt(amount)
        p = self._forward(v)
        if not p @ p < 1:
            raise PrecisionLost
        norm, spare = math.sqrt(1 - p @ p), np.zeros(self.size)
        for j in reversed(range(position, self.size)):
            before, norm = norm, math.hypot(norm, p[j])
            _rotate(spare[j:], self._buffer[j : self.size, j], before / norm, p[j] / norm)

    def remove(self, position: int, column: Array) -> None:
        spare = self._used[:, position].copy()  # rotated into the columns after it
        for j in range(position + 1, self.size):
            kept = self._buffer[j : self.size, j]
            norm = math.hypot(kept[0], spare[j])
            _rotate(kept, spare[j:], kept[0] / norm, spare[j] / norm)
        self._close_gap(position)

    def solve(self, vector: Array) -> Array:
        solution: Array = blas.dtrsv(self._buffer, self._forward(vector), lower=1, trans=1)
        return solution[: self.size]

    def quadratic(self, rows: Array) -> Array:
        halves = blas.dtrsm(1.0, self._buffer, self._padded(rows).T, lower=1)
        return np.asarray(np.square(halves).sum(axis=0))

    def inverse_diagonal(self) -> Array:
        return np.asarray(np.square(lapack.dtrtri(self._used, lower=1)[0]).sum(axis=0))

    def log_determinant(self) -> float:
        return float(2 * np.log(self._used.diagonal()).sum())

    def factorise(self, covariance: Array) -> None:
        """Start afresh from a whole matrix, which is overwritten."""
        if not len(covariance):
            return
        factor, failed = lapack.dpotrf(covariance.T, lower=1, overwrite_a=1)
        if failed:
            raise PrecisionLost
        self._reserve(len(factor) + 16)
        self.size = len(factor)
        self._used[:] = factor

    def _forward(self, vector: Array) -> Array:
        return np.asarray(blas.dtrsv(self._buffer, self._padded(vector), lower=1))


def _rotate(x: Array, y: Array, cosine: float, sine: float) -> None:
    blas.drot(x, y, cosine, sine, overwrite_x=1, overwrite_y=1)

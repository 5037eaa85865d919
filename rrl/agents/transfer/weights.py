"""A Gaussian process with a linear kernel, in weight space, with relevance determination."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from rrl.agents.transfer.features import key_from_json, key_to_json
from rrl.kernels.base import Array

Likelihood: TypeAlias = Callable[[Array], Array]  # from target − prediction to each precision

NOISE = 0.01  # variance of a target that the model agrees with
IRRELEVANT = 1e-4  # a feature whose prior variance falls below this is dropped
ROUNDS = 100
SETTLED = 1e-4  # no weight moved further in the last round


class Posterior(NamedTuple):
    """A Gaussian over the weights of the features that matter. `columns` numbers those."""

    columns: dict[Hashable, int]
    mean: Array
    root: Array  # the covariance is root.T @ root

    @classmethod
    def empty(cls) -> Self:
        return cls({}, np.zeros(0), np.zeros((0, 0)))

    def std(self, rows: Array) -> Array:
        """The standard deviation of `rows @ weights`."""
        return np.asarray(np.linalg.norm(rows @ self.root.T, axis=1))

    def get_state(self) -> dict[str, Any]:
        features = [key_to_json(key) for key in self.columns]
        return {"features": features, "mean": self.mean, "root": self.root}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        columns = {key_from_json(key): i for i, key in enumerate(state["features"])}
        return cls(columns, state["mean"], state["root"])


def exact(residuals: Array) -> Array:
    return np.full(len(residuals), 1 / NOISE)


def upper_bounds(residuals: Array) -> Array:
    """A target above the prediction may be a detour, so the excess counts as noise."""
    return np.asarray(1 / (NOISE + np.maximum(residuals, 0) ** 2))


def fit(
    keys: Sequence[Hashable], rows: Array, targets: Array, likelihood: Likelihood, relevance: bool
) -> Posterior:
    """Alternate between the posterior, the examples' precisions and the prior variances.

    The variances follow MacKay's fixed point for the evidence: a weight's square over the share
    of it that the data determine. Without `relevance` all features have one variance.
    The fit sees each feature divided by its largest value.
    """
    ranges = np.abs(rows).max(axis=0)
    rows = rows / np.where(ranges, ranges, 1)  # walks round a cycle can number 1e100
    kept = _distinct_columns(rows) if relevance else np.flatnonzero(ranges)
    rows, variances, previous = rows[:, kept], np.ones(len(kept)), np.full(len(kept), np.inf)
    precisions = likelihood(targets)
    for remaining in reversed(range(ROUNDS)):
        mean, root = _posterior(rows, targets, precisions, variances)
        if not remaining or np.abs(mean - previous).max() < SETTLED:
            break
        precisions = likelihood(targets - rows @ mean)
        determined = np.maximum(1 - (root**2).sum(axis=0) / variances, 1e-12)
        if relevance:
            variances = mean**2 / determined
        else:
            variances = np.full(len(kept), mean @ mean / determined.sum())
        alive = variances > IRRELEVANT
        if not alive.any():
            return Posterior.empty()
        kept, rows, variances, previous = kept[alive], rows[:, alive], variances[alive], mean[alive]
    columns = {keys[k]: i for i, k in enumerate(kept)}
    return Posterior(columns, mean / ranges[kept], np.ascontiguousarray(root / ranges[kept]))


def _distinct_columns(rows: Array) -> NDArray[np.intp]:
    """The first of each set of equal columns, between which the evidence cannot choose."""
    first: dict[bytes, int] = {}
    for number, column in enumerate(rows.T):
        if column.any():
            first.setdefault(column.tobytes(), number)
    return np.array(list(first.values()), np.intp)


def _posterior(
    rows: Array, targets: Array, precisions: Array, variances: Array
) -> tuple[Array, Array]:
    """Mean and root of the covariance. Scaling by the prior keeps every eigenvalue above 1."""
    scale, weight = np.sqrt(variances), np.sqrt(precisions)
    scaled = rows * scale * weight[:, None]
    factor = cholesky(scaled.T @ scaled + np.eye(len(scale)), lower=True, check_finite=False)
    root = solve_triangular(factor, np.diag(scale), lower=True, check_finite=False)
    return root.T @ (root @ (rows.T @ (precisions * targets))), root

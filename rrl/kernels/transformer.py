"""One scikit-learn transformer for every kernel."""

import dataclasses
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rrl.errors import unknown
from rrl.kernels.base import Array, Features, Kernel, check_kernel

OUTPUTS = ("kernel", "distance", "features")


class KernelTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a list of items into what the next step of a `Pipeline` needs.

    `output="kernel"` gives kernel values against the training items, for `kernel="precomputed"`.
    `"distance"` gives the kernel's distances to them, for `metric="precomputed"`. `"features"`
    gives a sparse matrix with a column for each feature that a training item has.

    The kernel's own parameters are searchable as `kernel__exp`, `kernel__kernel__exp` and so on.
    """

    def __init__(self, kernel: Kernel, output: str = "kernel") -> None:
        self.kernel = kernel
        self.output = output

    def fit(self, X: Iterable[Any], y: object = None) -> Self:
        self._remember(X)
        if self.output == "features":
            self._learn_columns(map(self.kernel.features, self.items_))
        return self

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Any:
        self._remember(X)
        if self.output == "features":
            features = [self.kernel.features(x) for x in self.items_]
            self._learn_columns(features)
            return self._sparse(features)
        gram = self.kernel(self.items_)
        if self.output == "kernel":
            return gram
        squares = gram.diagonal().copy()
        return _distances(gram, squares, squares)

    def transform(self, X: Iterable[Any]) -> Any:
        check_is_fitted(self)
        items = self.kernel.items(X)
        if self.output == "features":
            return self._sparse([self.kernel.features(x) for x in items])
        values = self.kernel(items, self.items_)
        if self.output == "kernel":
            return values
        return _distances(values, self.kernel.diag(items), self.kernel.diag(self.items_))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own = {"kernel": self.kernel, "output": self.output}
        return own | _parameters(self.kernel, "kernel__") if deep else own

    def set_params(self, **params: Any) -> Self:
        kernel = params.get("kernel", self.kernel)
        known = ["kernel", "output", *_parameters(kernel, "kernel__")]
        for name in params:
            if name not in known:
                raise unknown("parameter", name, known)
        self.kernel = _replaced(kernel, "kernel__", params)
        self.output = params.get("output", self.output)
        return self

    def _remember(self, X: Iterable[Any]) -> None:
        check_kernel(self, self.kernel)
        if self.output not in OUTPUTS:
            raise unknown("output", self.output, OUTPUTS)
        self.items_ = self.kernel.items(X)

    def _learn_columns(self, rows: Iterable[Features]) -> None:
        keys = dict.fromkeys(key for row in rows for key in row)
        self.columns_: dict[Hashable, int] = {key: i for i, key in enumerate(keys)}

    def _sparse(self, rows: Sequence[Features]) -> Any:
        starts, columns, values = [0], [], []
        for row in rows:
            for key, value in row.items():
                if key in self.columns_:
                    columns.append(self.columns_[key])
                    values.append(value)
            starts.append(len(columns))
        # liblinear and libsvm take only 32-bit indices.
        parts = np.array(values, float), np.array(columns, np.int32), np.array(starts, np.int32)
        return csr_array(parts, shape=(len(rows), len(self.columns_))).sorted_indices()


def _distances(xy: Array, xx: Array, yy: Array) -> Array:
    """√(k(x, x) − 2k(x, y) + k(y, y)), in place (book 2.4.6)."""
    xy *= -2
    xy += xx[:, None] + yy
    return np.sqrt(np.maximum(xy, 0, out=xy), out=xy)


def _parameters(kernel: Any, prefix: str) -> dict[str, Any]:
    """The fields of a kernel and of the kernels inside it, by scikit-learn's names."""
    found: dict[str, Any] = {}
    if isinstance(kernel, Kernel) and dataclasses.is_dataclass(kernel):
        for field in dataclasses.fields(kernel):
            found[prefix + field.name] = value = getattr(kernel, field.name)
            found |= _parameters(value, f"{prefix}{field.name}__")
    return found


def _replaced(kernel: Any, prefix: str, params: dict[str, Any]) -> Any:
    if not any(name.startswith(prefix) for name in params):
        return kernel
    changes = {}
    for field in dataclasses.fields(kernel):
        value = params.get(prefix + field.name, getattr(kernel, field.name))
        changes[field.name] = _replaced(value, f"{prefix}{field.name}__", params)
    return dataclasses.replace(kernel, **changes)

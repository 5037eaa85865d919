"""A table of mean targets: a Gaussian process on the matching kernel, as its noise tends to 0."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rrl.graph import Graph
from rrl.kernels.base import Array
from rrl.regressors.base import Regressor, checked_targets
from rrl.regressors.inputs import checked_graphs
from rrl.renumbering import renumbered


class Table(Regressor):
    """Predicts the mean target of a graph seen before, and 0 for any other (book 5.7.3.2)."""

    def __init__(self) -> None:
        self._entries: dict[Graph, tuple[float, float]] = {}  # count and total

    def __len__(self) -> int:
        return len(self._entries)

    def update(self, xs: Iterable[Any], targets: ArrayLike) -> None:
        keys = _keys(xs)
        for key, target in zip(keys, checked_targets(targets, len(keys)), strict=True):
            count, total = self._entries.get(key, (0, 0.0))
            self._entries[key] = count + 1, total + target

    def predict(self, xs: Iterable[Any]) -> Array:
        entries = (self._entries.get(key, (1, 0.0)) for key in _keys(xs))
        return np.array([total / count for count, total in entries])

    def get_state(self) -> dict[str, Any]:
        sums = np.array(list(self._entries.values())).reshape(-1, 2)
        return {"examples": list(self._entries), "sums": sums}

    def set_state(self, state: Mapping[str, Any]) -> None:
        sums = map(tuple, state["sums"].tolist())
        self._entries = dict(zip(state["examples"], sums, strict=True))


def _keys(xs: Iterable[Any]) -> list[Graph]:
    return [renumbered(graph) for graph in checked_graphs(xs)]

"""What the agent asks of a feature map, and the maps that it offers."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from rrl.graph import Graph, GraphEdit, label_key, label_text
from rrl.kernels.base import Array
from rrl.kernels.collapsed_walks import CollapsedWalks, edited

Features: TypeAlias = Mapping[Hashable, float]  # keys are labels, or nested tuples of them


class Tally(Protocol):
    """The features of one graph, and what an edit would do to them."""

    @property
    def features(self) -> Features: ...

    def changes(self, edit: GraphEdit) -> Features:
        """The new value of every feature that the edit changes."""


class FeatureMap(Protocol):
    """Keys, and their order, are the same in every process."""

    def tally(self, x: Graph, only: Collection[Any] | None = None) -> Tally:
        """Features outside `only` may be left out."""

    def describe(self, feature: Any) -> str: ...


class PlainWalks:
    """The book's features, unweighted: the number of walks with each label sequence."""

    LONGEST = 6  # edges; longer walks are rare in small worlds, and their number is unbounded

    def tally(self, x: Graph, only: Collection[Any] | None = None) -> Tally:
        return _PlainTally(x)

    def describe(self, feature: Any) -> str:
        first, *rest = map(label_text, feature)
        steps = [f"-{edge}-> {vertex}" for edge, vertex in zip(rest[::2], rest[1::2], strict=True)]
        return " ".join(["number of walks", first, *steps])


class _PlainTally:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.features: dict[Hashable, float] = {}
        walks: list[dict[Any, int]] = [{(label,): 1} for label in graph.labels]  # by last vertex
        for _ in range(PlainWalks.LONGEST + 1):
            for ending in walks:
                for labels, count in ending.items():
                    self.features[labels] = self.features.get(labels, 0.0) + count
            longer: list[dict[Any, int]] = [Counter() for _ in walks]
            for source, target, label in graph.edges:
                for labels, count in walks[source].items():
                    longer[target][*labels, label, graph.labels[target]] += count
            walks = longer

    def changes(self, edit: GraphEdit) -> Features:
        return dict.fromkeys(self.features, 0.0) | _PlainTally(edited(self._graph, edit)).features


FEATURE_MAPS: dict[str, FeatureMap] = {"collapsed": CollapsedWalks(), "walks": PlainWalks()}


def as_rows(
    items: Sequence[Features], columns: Mapping[Hashable, int], base: Features | None = None
) -> Array:
    """A dense row an item. Features that an item does not name are those of `base`, or zero."""
    rows = np.zeros((len(items), len(columns)))
    if base:
        rows[:] = as_rows([base], columns)
    for row, features in zip(rows, items, strict=True):
        for key, value in features.items():
            if (column := columns.get(key)) is not None:
                row[column] = value
    return rows


def numbered(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    """The distinct keys, numbered in order of appearance."""
    return {key: column for column, key in enumerate(dict.fromkeys(keys))}


def key_to_json(key: Any) -> Any:
    if isinstance(key, frozenset):
        return {"set": sorted(key, key=label_key)}
    return [key_to_json(part) for part in key] if isinstance(key, tuple) else key


def key_from_json(data: Any) -> Any:
    if isinstance(data, Mapping):
        return frozenset(data["set"])
    return tuple(map(key_from_json, data)) if isinstance(data, list) else data

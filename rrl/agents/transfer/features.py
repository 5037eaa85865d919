"""What the agent asks of a feature map, and the maps that it offers."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np

from rrl.agents.transfer.colours import Colours
from rrl.graph import Graph, GraphEdit, Label, label_key, label_text
from rrl.kernels.base import Array
from rrl.kernels.collapsed_walks import CollapsedWalks, edited

Features: TypeAlias = Mapping[Hashable, float]  # keys are tuples of labels, or nested ones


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

    def tally(self, x: Graph, only: Collection[Any] | None = None) -> Tally:
        return _PlainTally(x, None if only is None else _prefixes(only))

    def describe(self, feature: Any) -> str:
        first, *rest = map(label_text, feature)
        steps = [f"-{edge}-> {vertex}" for edge, vertex in zip(rest[::2], rest[1::2], strict=True)]
        return " ".join(["number of walks", first, *steps])


class _PlainTally:
    """Counts walks of at most as many edges as there are vertices, and anew after an edit."""

    def __init__(self, graph: Graph, prefixes: set[Any] | None) -> None:
        self._graph, self._prefixes = graph, prefixes
        self.features: dict[Hashable, float] = {}
        steps: list[list[tuple[Label, int]]] = [[] for _ in graph.labels]
        for source, target, label in graph.edges:
            steps[source].append((label, target))
        walks: dict[Any, int] = {(v, (label,)): 1 for v, label in enumerate(graph.labels)}
        for _ in range(len(graph.labels) + 1):
            longer: dict[Any, int] = Counter()
            for (last, labels), count in walks.items():
                if prefixes is None or labels in prefixes:
                    self.features[labels] = self.features.get(labels, 0.0) + count
                    for label, target in steps[last]:
                        longer[target, (*labels, label, graph.labels[target])] += count
            if not (walks := longer):
                break

    def changes(self, edit: GraphEdit) -> Features:
        after = _PlainTally(edited(self._graph, edit), self._prefixes)
        return dict.fromkeys(self.features, 0.0) | after.features


def _prefixes(features: Iterable[Any]) -> set[Any]:
    return {labels[: end + 1] for labels in features for end in range(0, len(labels), 2)}


FEATURE_MAPS: dict[str, FeatureMap] = {
    "collapsed": CollapsedWalks(),
    "walks": PlainWalks(),
    "colours": Colours(),
}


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


def numbered(keys: Iterable[Any]) -> dict[Hashable, int]:
    """The distinct keys, shortest first: of features that always agree, the fit keeps the first."""
    return {key: column for column, key in enumerate(sorted(dict.fromkeys(keys), key=len))}


def key_to_json(key: Any) -> Any:
    if isinstance(key, frozenset):
        return {"set": sorted(key, key=label_key)}
    return [key_to_json(part) for part in key] if isinstance(key, tuple) else key


def key_from_json(data: Any) -> Any:
    if isinstance(data, Mapping):
        return frozenset(data["set"])
    return tuple(map(key_from_json, data)) if isinstance(data, list) else data

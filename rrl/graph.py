"""The labelled directed multigraph that environments produce and kernels consume."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Iterable, Set
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

from rrl.errors import InputError

Label: TypeAlias = str | int | frozenset[str | int]
Edge: TypeAlias = tuple[int, int, Label]

UNLABELLED = ""
MAX_SIZE = 5_000_000  # vertices, and edges


class Graph:
    """An immutable directed multigraph with a label on every vertex and edge.

    Vertices are numbered by their place in `labels`, and an edge is (source, target, label).
    Labels are strings, integers or sets of them. Graphs are equal when they list the same labels
    and edges in the same order.

    >>> Graph(["c", "a", "t"], [(0, 1, "e"), (1, 2, "e")]).edges
    ((0, 1, 'e'), (1, 2, 'e'))
    """

    __slots__ = ("_edges", "_hash", "_labels")

    def __init__(self, labels: Iterable[Any], edges: Iterable[tuple[int, int, Any]] = ()) -> None:
        self._labels = tuple(map(_checked_label, _bounded(labels, "vertices")))
        self._edges = tuple(_checked_edge(e, len(self._labels)) for e in _bounded(edges, "edges"))
        self._hash = hash((self._labels, self._edges))

    @classmethod
    def unchecked(cls, labels: tuple[Label, ...], edges: tuple[Edge, ...]) -> Graph:
        """Build a graph from valid tuples (sets as frozensets), skipping the checks."""
        graph = object.__new__(cls)
        graph._labels, graph._edges, graph._hash = labels, edges, hash((labels, edges))
        return graph

    @property
    def labels(self) -> tuple[Label, ...]:
        return self._labels

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self._edges

    @classmethod
    def from_networkx(cls, graph: Any, label: str = "label") -> Graph:
        """Convert any networkx graph. An undirected edge becomes an edge each way."""
        number = {node: i for i, node in enumerate(graph)}
        nodes, arcs = list(graph.nodes(data=label)), list(graph.edges(data=label))
        labels = _all_or_none("vertex", label, nodes)
        edge_labels = _all_or_none("edge", label, [((u, v), name) for u, v, name in arcs])
        edges = [
            (number[u], number[v], name) for (u, v, _), name in zip(arcs, edge_labels, strict=True)
        ]
        if not graph.is_directed():
            edges += [(v, u, name) for u, v, name in edges if u != v]
        return cls(labels, edges)

    def to_networkx(self, label: str = "label") -> Any:
        """The same graph as a `networkx.MultiDiGraph`."""
        import networkx as nx

        graph = nx.MultiDiGraph()
        graph.add_nodes_from((v, {label: name}) for v, name in enumerate(self._labels))
        graph.add_edges_from((u, v, {label: name}) for u, v, name in self._edges)
        return graph

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Graph)
            and self._labels == other._labels
            and self._edges == other._edges
        )

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph.unchecked, (self._labels, self._edges)  # string hashes differ by process

    def __repr__(self) -> str:
        return f"Graph({list(self._labels)!r}, {list(self._edges)!r})"


class GraphEdit(NamedTuple):
    """What one move changes in the graph of a state. Untouched vertices keep their numbers.

    `labels` holds (vertex, new label). A number past the graph's last vertex adds a vertex; the
    label None deletes one, whose edges are then all listed in `removed`.
    """

    labels: tuple[tuple[int, Label | None], ...] = ()
    removed: tuple[Edge, ...] = ()
    added: tuple[Edge, ...] = ()


def as_graph(item: Any) -> Graph:
    """A `Graph` as it is, or a networkx graph converted."""
    if isinstance(item, Graph):
        return item
    if hasattr(item, "is_directed"):
        return Graph.from_networkx(item)
    raise TypeError(f"expected an rrl.Graph or a networkx graph, not {type(item).__name__}")


def label_text(label: Label) -> str:
    """A label for people to read."""
    return "+".join(sorted(map(str, label))) if isinstance(label, frozenset) else str(label)


@functools.lru_cache(maxsize=4096)
def label_key(label: Label) -> str:
    """Text that differs for different labels and is the same in every process, so it sorts them."""
    return repr(sorted(map(repr, label))) if isinstance(label, frozenset) else repr(label)


def _bounded(items: Iterable[Any], kind: str) -> list[Any]:
    listed = list(itertools.islice(items, MAX_SIZE + 1))
    if len(listed) > MAX_SIZE:
        raise InputError(f"a graph has at most {MAX_SIZE:,} {kind}")
    return listed


def _checked_label(label: Any) -> Label:
    return frozenset(map(_checked_atom, label)) if isinstance(label, Set) else _checked_atom(label)


def _checked_atom(atom: Any) -> str | int:
    if isinstance(atom, str):
        return str(atom)
    if isinstance(atom, Integral):
        return int(atom)
    raise TypeError(f"a label is a string, an integer or a set of them, not {atom!r}")


def _checked_edge(edge: tuple[int, int, Any], vertices: int) -> Edge:
    if len(edge) != 3:
        raise InputError(f"an edge is (source, target, label), not {edge!r}")
    source, target = operator.index(edge[0]), operator.index(edge[1])
    if not (0 <= source < vertices and 0 <= target < vertices):
        raise InputError(f"edge {edge!r} names a vertex that a graph of {vertices} does not have")
    return source, target, _checked_label(edge[2])


def _all_or_none(kind: str, attribute: str, labelled: list[tuple[Any, Any]]) -> list[Any]:
    missing = [name for name, label in labelled if label is None]
    if len(missing) == len(labelled):
        return [UNLABELLED] * len(labelled)
    if missing:
        raise InputError(f"{kind} {missing[0]!r} has no {attribute!r} attribute, but others do")
    return [label for _, label in labelled]

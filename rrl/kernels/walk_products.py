"""The walk kernel by iterating on the product graphs of many pairs at once.

This is the fast path for graphs with many walks. No product graph is built. Its vertices with one
label are the cells of a matrix K, with a row for each such vertex in one batch and a column
for each in the other, and one step along its edges is K ← Σ A·K·Bᵀ over the kinds of edge.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from rrl.graph import Graph, Label
from rrl.kernels.base import Array
from rrl.kernels.walk_pair import solved
from rrl.kernels.walk_quotient import is_undirected, quotient
from rrl.kernels.walk_series import Series

BATCH_VERTICES = 600  # two such batches keep the matrices in the processor's cache

Kind = tuple[Label, Label, Label]  # of an edge: the labels of its source, itself and its target
Cells = dict[Label, Array]  # a number for each product vertex
Terms = Iterator[tuple[int, Cells, float]]  # a length, its terms, and the m of the tail bound


def matrix(series: Series, xs: Sequence[Graph], ys: Sequence[Graph]) -> Array:
    values = np.empty((len(xs), len(ys)))
    if not values.size:
        return values
    # Once glibc has freed a block this large, it keeps each step's matrices for the next step
    # instead of returning their pages to the system (mallopt(3)). That halves the time.
    np.empty(4 * BATCH_VERTICES**2)
    rows = list(_batches(xs, BATCH_VERTICES))
    if ys is xs:
        for (i, a), (j, b) in itertools.combinations_with_replacement(rows, 2):
            values[i, j] = block = _summed(series, a, b)
            values[j, i] = (block + block.T) / 2 if a is b else block.T
        return values
    height = max(sum(len(graph.labels) for graph in batch.graphs) for _, batch in rows)
    for j, b in _batches(ys, BATCH_VERTICES**2 // max(height, 1)):
        for i, a in rows:
            values[i, j] = _summed(series, a, b)
    return values


class _Batch:
    """Graphs side by side, their vertices numbered within each label."""

    def __init__(self, graphs: Sequence[Graph]) -> None:
        self.graphs = graphs
        self.owners: dict[Label, list[int]] = defaultdict(list)
        self._sizes: dict[Label, list[int]] = defaultdict(list)  # vertices that each stands for
        self.undirected = all(map(is_undirected, graphs))
        edges: dict[Kind, list[tuple[int, int]]] = defaultdict(list)
        for number, whole in enumerate(graphs):
            graph, sizes = quotient(whole) if self.undirected else (whole, [1] * len(whole.labels))
            labels, place = graph.labels, []
            for label, size in zip(labels, sizes, strict=True):
                self._sizes[label].append(size)
                place.append(len(self.owners[label]))
                self.owners[label].append(number)
            for u, v, label in graph.edges:
                edges[labels[u], label, labels[v]].append((place[u], place[v]))
        self.edges = {kind: np.array(ends).T for kind, ends in edges.items()}

    def size(self, label: Label) -> int:
        return len(self.owners[label])

    def by_owner(self, label: Label) -> Any:
        """The matrix that adds up the vertices of a label by graph."""
        size = self.size(label)
        parts = np.array(self._sizes[label], float), self.owners[label], np.arange(size + 1)
        return sparse.csc_array(parts, shape=(len(self.graphs), size))

    def stacked(self, kinds: list[Kind]) -> tuple[Any, dict[Kind, slice]]:
        """The adjacency matrices of kinds with one target label, one below the other."""
        starts = np.cumsum([0] + [self.size(kind[0]) for kind in kinds])
        rows = np.concatenate([self.edges[k][0] + s for k, s in zip(kinds, starts, strict=False)])
        columns = np.concatenate([self.edges[kind][1] for kind in kinds])
        parts = dict(zip(kinds, itertools.starmap(slice, itertools.pairwise(starts)), strict=True))
        return _counts(rows, columns, (starts[-1], self.size(kinds[0][2]))), parts

    def joined(self, kinds: list[Kind]) -> Any:
        """The adjacency matrices of kinds with one source label, side by side."""
        starts = np.cumsum([0] + [self.size(kind[2]) for kind in kinds])
        rows = np.concatenate([self.edges[kind][0] for kind in kinds])
        columns = np.concatenate(
            [self.edges[k][1] + s for k, s in zip(kinds, starts, strict=False)]
        )
        return _counts(rows, columns, (self.size(kinds[0][0]), starts[-1]))


class _Step:
    """Multiplies by the product graphs' adjacency matrix, and transposes the result.

    The next step then has the two batches the other way round, which saves a transposition.
    """

    def __init__(self, first: _Batch, second: _Batch, kinds: list[Kind]) -> None:
        into: dict[Label, list[Kind]] = defaultdict(list)
        out_of: dict[Label, list[Kind]] = defaultdict(list)
        for kind in kinds:
            into[kind[2]].append(kind)
            out_of[kind[0]].append(kind)
        self._left = {label: first.stacked(group) for label, group in into.items()}
        self._right = {label: (second.joined(group), group) for label, group in out_of.items()}

    def __call__(self, term: Cells, factor: float) -> Cells:
        halves: dict[Kind, Array] = {}
        for label, (adjacency, parts) in self._left.items():
            product = adjacency @ term[label]
            halves |= {kind: product[part].T for kind, part in parts.items()}
        result = {
            label: np.zeros(block.shape[::-1])
            for label, block in term.items()
            if label not in self._right
        }
        for label, (adjacency, kinds) in self._right.items():
            operand = np.empty((adjacency.shape[1], term[label].shape[0]))
            np.concatenate([halves[kind] for kind in kinds], out=operand)
            result[label] = adjacency @ operand
            result[label] *= factor
        return result


def _summed(series: Series, a: _Batch, b: _Batch) -> Array:
    labels = [label for label in a.owners if label in b.owners]
    kinds = [kind for kind in a.edges if kind in b.edges]
    steps = itertools.cycle([_Step(a, b, kinds), _Step(b, a, kinds)])
    ones = {label: np.ones((a.size(label), b.size(label))) for label in labels}
    totals = (  # of the terms that come transposed, and of the others
        {label: np.zeros(block.shape[::-1]) for label, block in ones.items()},
        {label: block.copy() for label, block in ones.items()},
    )
    terms = _from_the_middle if a.undirected and b.undirected else _from_the_start

    with np.errstate(over="ignore", invalid="ignore"):
        for i, (length, term, largest) in enumerate(terms(series, steps, ones)):
            for label, total in totals[i % 2].items():
                total += term[label]
            if series.is_summed(largest):
                break
            if series.needs_solving(length, largest):
                return np.array([[solved(series, x, y) for y in b.graphs] for x in a.graphs])

        values = np.zeros((len(a.graphs), len(b.graphs)))
        for label in labels:
            by_row = a.by_owner(label) @ (totals[1][label] + totals[0][label].T)
            values += (b.by_owner(label) @ by_row.T).T
    return values


def _from_the_start(series: Series, steps: Iterator[_Step], walks: Cells) -> Terms:
    """λₙ·Eⁿ·1, which counts walks at their first vertex."""
    for length, step in enumerate(steps, 1):
        walks = step(walks, series.ratio(length))
        yield length, walks, _largest(walks)


def _from_the_middle(series: Series, steps: Iterator[_Step], halves: Cells) -> Terms:
    """Two terms a step, for a symmetric E: a walk is two halves that start at its middle vertex.

    With uₘ = Eᵐ·1, the walks of 2m − 1 edges number uₘ·uₘ₋₁, and those of 2m number uₘ·uₘ.
    """
    even = 1.0
    for length, step in zip(itertools.count(2, 2), steps):
        scale = math.sqrt(even) * math.sqrt(series.ratio(length - 1))
        even = series.ratio(length)
        shorter, halves = halves, step(halves, scale)  # now √λ₂ₘ₋₁·uₘ
        term = {label: block * even for label, block in halves.items()}
        for label, block in term.items():
            shorter[label] *= scale
            block += shorter[label].T
            block *= halves[label]
        yield length, term, float(even * np.square(_largest(halves)))


def _largest(cells: Cells) -> float:
    return float(np.max([block.max() for block in cells.values()], initial=0))


def _counts(rows: Any, columns: Any, shape: tuple[int, int]) -> Any:
    """A sparse matrix that counts parallel edges."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)


def _batches(graphs: Sequence[Graph], vertices: int) -> Iterator[tuple[slice, _Batch]]:
    start = size = 0
    for end, graph in enumerate(graphs, 1):
        size += len(graph.labels)
        if size >= vertices or end == len(graphs):
            yield slice(start, end), _Batch(graphs[start:end])
            start, size = end, 0

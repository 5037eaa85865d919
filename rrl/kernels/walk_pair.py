"""The walk kernel of one pair of graphs, on their product graph (book Definition 5.10)."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np

from rrl.graph import Graph
from rrl.kernels.walk_series import Series, adjacency_matrix


def summed(series: Series, x: Graph, y: Graph) -> float:
    """Add up the series term by term."""
    size, sources, targets = _product_graph(x, y)
    term: Any = np.ones(size)
    total = float(size)
    with np.errstate(over="ignore", invalid="ignore"):
        for length in itertools.count(1):
            term = np.bincount(sources, term[targets], size) * series.ratio(length)
            total += term.sum()
            if series.is_summed(largest := term.max(initial=0)):
                break
            if series.needs_solving(length, largest):
                return solved(series, x, y)
    return total


def solved(series: Series, x: Graph, y: Graph) -> float:
    """The geometric series by a linear solve."""
    size, sources, targets = _product_graph(x, y)
    if not size:
        return 0.0
    return float(series.solved(adjacency_matrix(size, sources, targets), np.ones(size)).sum())


def _product_graph(x: Graph, y: Graph) -> tuple[int, Any, Any]:
    """The number of vertices, and the source and target of each edge."""
    vertices, edges = defaultdict(list), defaultdict(list)
    for v, label in enumerate(y.labels):
        vertices[label].append(v)
    for u, v, label in y.edges:
        edges[y.labels[u], label, y.labels[v]].append((u, v))
    pairs = [(u, v) for u, label in enumerate(x.labels) for v in vertices[label]]
    number = {pair: i for i, pair in enumerate(pairs)}
    ends = [
        (number[u, v], number[s, t])
        for u, s, label in x.edges
        for v, t in edges[x.labels[u], label, x.labels[s]]
    ]
    sources, targets = np.array(ends, dtype=np.intp).reshape(-1, 2).T.copy()
    return len(pairs), sources, targets

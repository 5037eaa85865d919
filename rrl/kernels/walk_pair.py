"""The walk kernel of one pair of graphs, on their product graph (book Definition 5.10)."""

import itertools
from collections import defaultdict
from typing import Any

import numpy as np
from scipy import sparse

from rrl.errors import NumericalError
from rrl.graph import Graph
from rrl.kernels.walk_series import Series


def summed(series: Series, x: Graph, y: Graph) -> float:
    """Add up the series term by term."""
    size, sources, targets = _product_graph(x, y)
    term, total = np.ones(size), float(size)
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
    """The geometric series as 1ᵀ(I − γE)⁻¹1. It converges exactly when the solution is positive."""
    from scipy.sparse.linalg import splu

    size, sources, targets = _product_graph(x, y)
    if not size:
        return 0.0
    product = sparse.csc_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))
    try:
        system = sparse.eye_array(size, format="csc") - series.weight * product
        walks = splu(system).solve(np.ones(size))
    except RuntimeError:  # singular: the weight is at the limit itself
        walks = np.zeros(1)
    if not 0.5 < walks.min() <= walks.max() < 1e12:
        radius = _spectral_radius(product)
        if series.weight * radius > 1 - 1e-12:
            raise NumericalError(
                f"the walk kernel diverges at geometric={series.weight:g};"
                f" for these graphs, geometric must be below {1 / radius:.6g}"
            )
    return float(walks.sum())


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


def _spectral_radius(adjacency: Any) -> float:
    """The largest over strong components, in each of which it is a simple eigenvalue."""
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import eigs

    count, component = connected_components(adjacency, connection="strong")
    radius = 0.0
    for members in (np.flatnonzero(component == c) for c in range(count)):
        part = adjacency[members][:, members]
        if len(members) > 200:
            values = eigs(part, 1, which="LR", v0=np.ones(len(members)), return_eigenvectors=False)
        else:
            values = np.linalg.eigvals(part.toarray())
        radius = max(radius, float(values.real.max()))
    return radius

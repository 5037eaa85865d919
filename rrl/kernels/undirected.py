"""The undirected view of a graph, for kernels that the book defines on molecules."""

from rrl.graph import Graph, label_key


def undirected_edges(graph: Graph) -> dict[tuple[int, int], str]:
    """One edge (u, v) with u ≤ v for each adjacent pair, named by the labels between them."""
    between: dict[tuple[int, int], set[str]] = {}
    for u, v, label in graph.edges:
        between.setdefault((u, v) if u <= v else (v, u), set()).add(label_key(label))
    return {pair: "|".join(sorted(labels)) for pair, labels in between.items()}

import itertools
import pickle

import networkx as nx
import numpy as np
import pytest

from references import random_multigraph, shuffled
from rrl import Graph
from rrl.renumbering import renumbered


def test_networkx_round_trip(rng):
    for graph in (random_multigraph(rng) for _ in range(30)):
        exported = graph.to_networkx()
        assert isinstance(exported, nx.MultiDiGraph)
        back = Graph.from_networkx(exported)
        assert back.labels == graph.labels
        assert sorted(back.edges) == sorted(graph.edges)
        assert pickle.loads(pickle.dumps(graph)) in {graph}


def test_unlabelled_undirected_graph_with_tuple_names():
    graph = Graph.from_networkx(nx.grid_2d_graph(1, 2))
    assert graph == Graph(["", ""], [(0, 1, ""), (1, 0, "")])


def test_partly_labelled_graph_names_the_vertex():
    graph = nx.path_graph(["first", "second"])
    graph.nodes["first"]["colour"] = "red"
    with pytest.raises(ValueError, match="'second' has no 'colour'"):
        Graph.from_networkx(graph, label="colour")


def test_labels_are_normalised():
    assert Graph([{"a", np.int64(1)}, np.str_("b")]).labels == (frozenset({"a", 1}), "b")


@pytest.mark.parametrize(
    ("labels", "edges"),
    [([0.5], []), ([["a"]], []), ("a", [(0, 1, "e")]), ("a", [(-1, 0, "e")]), ("a", [(0, 0)])],
)
def test_bad_graphs(labels, edges):
    with pytest.raises((TypeError, ValueError), match=r"label|vertex"):
        Graph(labels, edges)


def test_endless_graph_is_refused():
    with pytest.raises(ValueError, match="at most 5,000,000 edges"):
        Graph("a", itertools.repeat((0, 0, "e")))


def test_renumbering_keeps_the_graph_and_forgets_the_order(rng):
    same_label = nx.algorithms.isomorphism.categorical_node_match("label", None)

    def same_edges(a, b):
        return sorted(e["label"] for e in a.values()) == sorted(e["label"] for e in b.values())

    for graph in (random_multigraph(rng, 8, 8) for _ in range(200)):
        result = renumbered(graph)
        assert nx.is_isomorphic(graph.to_networkx(), result.to_networkx(), same_label, same_edges)
        assert renumbered(shuffled(graph, rng)) == result


def test_renumbering_tells_apart_what_refinement_cannot():
    ring, triangles = nx.cycle_graph(6), nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(3))
    assert renumbered(Graph.from_networkx(ring)) != renumbered(Graph.from_networkx(triangles))

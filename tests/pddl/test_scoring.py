"""The incremental paths against plain recounting."""

from collections import Counter

import numpy as np
import pytest

from planning import example, random_walk
from rrl.agents.transfer.choices import Notebook
from rrl.agents.transfer.colours import EXACTLY, Colours, ColourTally
from rrl.agents.transfer.lessons import Survey, Verdict
from rrl.agents.transfer.preferences import Recipe, _Fit, fit_preferences
from rrl.agents.transfer.routes import Budget, states_along
from rrl.agents.transfer.search import Searcher
from rrl.agents.transfer.tracker import Scorer
from rrl.agents.transfer.weights import Posterior
from rrl.graph import Graph, GraphEdit
from rrl.kernels.weisfeiler_lehman import WeisfeilerLehman


class Multigraphs:
    """A world whose states are graphs on the same vertices."""

    def state_graph(self, state):
        return state

    def edit_between(self, before, after):
        old, new = Counter(before.edges), Counter(after.edges)
        return GraphEdit((), tuple((old - new).elements()), tuple((new - old).elements()))


def random_graphs(rng, count):
    def edges():
        return [(*rng.integers(5, size=2), rng.choice(["p", "q"])) for _ in range(rng.integers(14))]

    return [Graph("aaabb", edges()) for _ in range(count)]


def random_model(graphs, share, rng):
    features = dict.fromkeys(f for graph in graphs for f in ColourTally(graph).features)
    columns = {f: i for i, f in enumerate(f for f in features if rng.random() < share)}
    return Posterior(columns, rng.integers(-999, 999, len(columns)) / 8, np.zeros((0, 0)))


def score(model, graph):
    counts = ColourTally(graph).features
    return sum(model.mean[i] * counts.get(feature, 0) for feature, i in model.columns.items())


@pytest.mark.parametrize("share", [1.0, 0.005])
def test_scores_of_random_edits_equal_recounting(rng, share):
    world, graphs = Multigraphs(), random_graphs(rng, 40)
    model = random_model(graphs[:30], share, rng)
    scorer, scores = Scorer(model), np.array([score(model, graph) for graph in graphs])
    assert len(set(scores)) > 5
    for here, graph in enumerate(graphs):
        edits = [world.edit_between(graph, other) for other in graphs]
        assert np.array_equal(scorer.changes(world, graph, edits), scores - scores[here])


def test_one_scorer_follows_several_tasks(rng):
    env = example("workshop")
    states = [s for task in (6, 9, 6) for s, _ in random_walk(env, env.start(task), 6, rng)]
    model = random_model(map(env.state_graph, states), 0.5, rng)
    scorer = Scorer(model)
    for state in states:
        actions = list(env.legal_actions(state))
        after = [score(model, env.state_graph(env.successor(state, a))) for a in actions]
        changes = scorer.changes(env, state, [env.edit(state, a) for a in actions])
        assert np.array_equal(changes, np.array(after) - score(model, env.state_graph(state)))


def test_whole_colours_are_one_round_of_the_kernel(rng):
    graphs = [
        Graph(graph.labels, [edge for edge in graph.edges if edge[0] != edge[1]])
        for graph in random_graphs(rng, 20)
    ]
    wholes = [
        Counter({f: n for f, n in ColourTally(g).features.items() if f[1].startswith(EXACTLY)})
        for g in graphs
    ]
    products = [[sum(a[key] * b[key] for key in a) for b in wholes] for a in wholes]
    assert np.array_equal(
        products, WeisfeilerLehman(1, "set")(graphs) - WeisfeilerLehman(0)(graphs)
    )


def test_features_are_described_in_words():
    features = ColourTally(Graph(["car", "town"], [(0, 1, "at"), (0, 0, "red")])).features
    words = set(map(Colours().describe, features))
    assert "edges at(car, town) from red(*car)" in words
    assert "vertices with at(*car, town) & red(*car)" in words


@pytest.fixture(scope="module")
def design():
    env, notebook, lessons = example("courier"), Notebook(), []
    for start in map(env.start, range(6)):
        searcher = Searcher(
            env, start, Scorer(Posterior.empty()), Budget(), np.random.default_rng(0)
        )
        survey = Survey(env, start, searcher.route().actions, 1000)
        lessons.append(notebook.lesson(env, start, survey.verdicts()))
    return notebook.design(lessons)


def test_slopes_are_the_derivatives_of_the_loss(design, rng):
    scores, direction = rng.normal(size=(2, len(design.choices.good)))
    ahead, behind = (_Fit(design.choices, scores + h * direction).loss for h in (1e-5, -1e-5))
    slopes = _Fit(design.choices, scores).slopes()
    assert slopes @ direction == pytest.approx((ahead - behind) / 2e-5, rel=1e-4)


def test_the_fit_is_sparse_and_prefers_the_good_moves(design):
    sparse, full = (fit_preferences(design, Recipe(2, sparsity)) for sparsity in (2e-2, 3e-4))
    assert 0 < len(sparse.columns) < len(full.columns) < len(design.features) / 2
    columns = [design.features.index(feature) for feature in full.columns]
    scores = design.choices.items @ (design.parts[:, columns] @ full.mean)
    groups = np.split(np.arange(len(scores)), np.cumsum(design.choices.sizes)[:-1])
    assert np.mean([design.choices.good[g[scores[g].argmin()]] for g in groups]) > 0.85
    assert np.all(full.std(np.eye(len(columns))) > 0)


def test_a_move_that_edits_many_like_edges_does_not_make_their_count_dear():
    env, notebook = example("workshop"), Notebook()
    load, fetches, spray = (2, 3), [(0, board) for board in range(3)], (3, 3)
    state = states_along(env, env.start(5), [load, *fetches])[-1]
    assert env.is_legal(state, spray)
    design = notebook.design([notebook.lesson(env, state, [Verdict(state, [spray], [(4, 0)], [])])])
    counts = (design.choices.items @ design.parts).toarray()
    assert abs(counts).max() == 3
    assert design.ranges.max() < 3

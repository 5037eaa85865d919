import numpy as np
import pytest

from planning import EXAMPLES, example, from_text, random_walk
from rrl.agents.transfer import search
from rrl.agents.transfer.colours import ColourTally
from rrl.agents.transfer.lessons import Survey
from rrl.agents.transfer.routes import Budget, shortened, states_along
from rrl.agents.transfer.search import Searcher
from rrl.agents.transfer.tracker import Scorer
from rrl.agents.transfer.weights import Posterior


def steps_to_go(env, start):
    """Every reachable state's distance to the goal, by repeated relaxation."""
    successors, queue = {}, [start]
    for state in queue:
        if state not in successors:
            actions = [] if env.is_goal(state) else env.legal_actions(state)
            successors[state] = [env.successor(state, action) for action in actions]
            queue += successors[state]
    steps, before = dict.fromkeys(successors, np.inf), None
    while steps != before:
        before = steps
        steps = {
            state: 0 if env.is_goal(state) else 1 + min(map(before.get, after), default=np.inf)
            for state, after in successors.items()
        }
    return steps


def reaches_goal(env, start, actions):
    states = states_along(env, start, actions)
    return all(map(env.is_legal, states, actions)) and env.is_goal(states[-1])


def blind_route(env, start, rng):
    return Searcher(env, start, Scorer(Posterior.empty()), Budget(), rng).route().actions


@pytest.mark.parametrize("batch", [2, 250])
def test_search_is_complete_whatever_the_model(rng, monkeypatch, batch):
    monkeypatch.setattr(search, "BATCH", batch)
    monkeypatch.setattr(search, "GREEDY_BATCH", batch)
    monkeypatch.setattr(search, "POOL", 2 * batch)
    env = example("workshop")
    steps = steps_to_go(env, env.start(3))
    features = list({f: 0 for s in steps for f in ColourTally(env.state_graph(s)).features})
    outcomes = set()
    for start in list(steps)[::3]:
        weights = rng.integers(-8, 9, len(features)) / 4
        model = Posterior({f: i for i, f in enumerate(features)}, weights, np.zeros((0, 0)))
        searcher = Searcher(env, start, Scorer(model), Budget(), rng)
        route = searcher.route()
        assert searcher.unsolvable == (route is None) == (steps[start] == np.inf)
        assert route is None or reaches_goal(env, start, route.actions)
        outcomes.add(route and route.greedy)
    assert outcomes == {None, False, True}


def test_search_stops_at_its_budget(rng):
    env, budget = example("workshop", "test"), Budget(5000)
    searcher = Searcher(env, env.state, Scorer(Posterior.empty()), budget, rng)
    assert searcher.route() is None
    assert not searcher.unsolvable
    assert budget.spent < 6000


def test_shortening_removes_detours(rng):
    env = example("courier")
    start = env.start(1)
    *walk, (middle, _) = random_walk(env, start, 40, rng)
    route = [action for _, action in walk] + blind_route(env, middle, rng)
    short = shortened(env, start, route, Budget())
    assert reaches_goal(env, start, short)
    assert len(short) < 8 < len(route)


def test_a_complete_survey_is_exact(rng):
    env = example("workshop")
    start = env.start(4)
    steps, survey = steps_to_go(env, start), Survey(env, start, blind_route(env, start, rng), 10**5)
    assert survey.complete
    assert len(survey.route) == steps[start]
    verdicts = list(survey.verdicts())
    assert any(verdict.dead for verdict in verdicts)
    for state, *kinds in verdicts:
        good, worse, dead = ([steps[env.successor(state, a)] for a in kind] for kind in kinds)
        assert set(good) == {steps[state] - 1}
        assert all(steps[state] <= value < np.inf for value in worse)
        assert set(dead) <= {np.inf}


def test_a_partial_survey_tries_later_steps_early(tmp_path):
    problem = """(define (problem p) (:domain workshop) (:objects a b - board c - colour)
      (:init (= (price c) 1) (loaded c) (on-bench a))
      (:goal (and (drilled a) (painted a c) (painted b c))))"""
    env = from_text(tmp_path, (EXAMPLES / "workshop/domain.pddl").read_text(), problem)
    drill_a, fetch_b, spray = (1, 0), (0, 1), (3, 2)
    survey = Survey(env, env.state, [drill_a, fetch_b, spray], 0)
    assert not survey.complete
    assert set(next(survey.verdicts()).good) == {drill_a, fetch_b}

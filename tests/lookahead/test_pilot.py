"""Look-ahead with one budget for a whole episode."""

import itertools

import numpy as np

from rrl.planning.pilot import Pilot
from rrl.planning.rollouts import LanePlayer


def test_it_finds_the_shortest_tour_from_a_policy_that_knows_nothing(script, rng):
    world = script("tours").Tour(cities=7)
    for seed in range(3):
        world.reset(seed=seed)
        lengths, rules = world.state.task, world.batch_simulator(world.state)

        def length(order, lengths=lengths):
            return sum(lengths[a, b] for a, b in itertools.pairwise([0, *order, 0]))

        def scorer(lanes, rules=rules):
            return np.where(rules.legal(lanes), 0, -np.inf).astype(np.float32)

        least = min(map(length, itertools.permutations(range(1, 7))))
        pilot = Pilot(LanePlayer(rules, scorer), world.state.lane, 6, rng)
        order = pilot.improved(range(1, 7), seconds=300, bound=-least)
        assert sorted(order) == [1, 2, 3, 4, 5, 6] and np.isclose(length(order), least)
        assert pilot.improved(range(1, 7), seconds=1e-9) == [1, 2, 3, 4, 5, 6]

"""States from which lanes are played, and trials of policies from them."""

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rrl.agents.actor_critic import constants
from rrl.agents.base import Start
from rrl.batches import Lanes, Positions, Simulator
from rrl.patterns.policy import Policy
from rrl.planning.memo import Memo, Scorer
from rrl.planning.rollouts import Counts, LanePlayer, new_seeds
from rrl.protocols import Simulated


class Starts(NamedTuple):
    """States of one task, and the steps that are left in each."""

    simulator: Simulator
    lanes: Lanes
    steps: Counts

    def take(self, positions: Positions) -> "Starts":
        return Starts(self.simulator, self.lanes.take(positions, axis=-1), self.steps[positions])

    def repeated(self, times: int) -> "Starts":
        return self.take(np.arange(len(self.steps)).repeat(times))

    def graph_bytes(self) -> int:
        """Of the first state."""
        lane = self.take(np.zeros(1, np.intp)).lanes
        graphs, _ = self.simulator.graphs(lane, self.simulator.legal(lane))
        return graphs.values.nbytes + graphs.edges.nbytes

    def player(self, policy: Policy, temperature: float = 0.0) -> LanePlayer:
        return LanePlayer(self.simulator, remembering_scorer(policy, self.simulator), temperature)


@functools.lru_cache(2)
def remembering_scorer(policy: Policy, simulator: Simulator) -> Scorer:
    return Memo(functools.partial(policy.lane_scores, simulator), len(simulator.actions))


def by_task(world: Simulated, start: Callable[[], Start], count: int) -> list[Starts] | None:
    """So many starts, or None if one has no batches, no moves or huge graphs."""
    tasks: dict[Simulator, list[Start]] = {}
    for _ in range(count):
        own = start()
        if (simulator := world.batch_simulator(own.state)) is None:
            return None
        if (
            simulator not in tasks
            and _starts(simulator, [own]).graph_bytes() > constants.LARGEST_GRAPH
        ):
            return None
        tasks.setdefault(simulator, []).append(own)
    grouped = list(itertools.starmap(_starts, tasks.items()))
    return grouped if all(s.simulator.legal(s.lanes).any(axis=0).all() for s in grouped) else None


def _starts(simulator: Simulator, starts: Sequence[Start]) -> Starts:
    states, steps = zip(*starts, strict=True)
    return Starts(simulator, simulator.lanes(states), np.array(steps))


def better(new: Policy, old: Policy, tasks: Sequence[Starts], rng: np.random.Generator) -> Policy:
    """The new policy, unless the old one earns more in greedy episodes with the same luck."""
    lead = 0.0
    for own in tasks:
        starts = own.repeated(
            min(math.ceil(constants.TRIAL_STEPS / own.steps.mean()), constants.TRIALS)
        )
        steps = np.minimum(starts.steps, constants.EPISODE_STEPS)
        trial = starts.lanes, new_seeds(len(steps), rng), steps
        lead += (starts.player(new).returns(*trial) - starts.player(old).returns(*trial)).sum()
    return new if lead >= 0 else old

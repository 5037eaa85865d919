"""Experience from paired rollouts: two actions in one state, each followed by the same luck."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple, cast

import numpy as np
from scipy.special import entr, expit, softmax

from rrl.agents.actor_critic import constants
from rrl.agents.actor_critic.experience import Comparisons, probe
from rrl.agents.actor_critic.lane_episodes import LaneEpisodes, play_episodes
from rrl.agents.actor_critic.pairs import Pairs, draw_pairs
from rrl.agents.actor_critic.settings import ActorCriticSettings
from rrl.agents.actor_critic.starts import Starts
from rrl.agents.base import Played
from rrl.arrays import Array
from rrl.patterns.examples import Example
from rrl.patterns.moves import Moves, moves_of
from rrl.patterns.policy import Policy
from rrl.planning.rare_rewards import rare_above, way_to_reward
from rrl.planning.rollouts import new_seeds
from rrl.protocols import Relational, State


class Pair(NamedTuple):
    """A state, the places of two of its legal actions, and that of a third for a probe."""

    state: State
    first: int
    rival: int
    other: int
    difference: float  # of the first's return over the rival's
    margin: float  # the same of their scores


class RolloutCollector:
    """It plays episodes from some starts, and compares two actions in some of their states."""

    def __init__(self, settings: ActorCriticSettings, gamma: float, epsilon: float) -> None:
        self._settings, self._gamma, self._epsilon = settings, gamma, epsilon

    def collect(
        self, policy: Policy, world: Relational, tasks: Sequence[Starts], rng: np.random.Generator
    ) -> tuple[Comparisons | None, list[Played]]:
        """A batch, unless no action made a difference; and how the episodes went."""
        played: list[Played] = []
        compared: list[Pair] = []
        entropies = []
        for starts in tasks:
            episodes = play_episodes(policy, starts, self._epsilon, rng)
            played += episodes.played
            chances = softmax(starts.player(policy).scorer(episodes.met.lanes), axis=0)
            entropies.append(entr(chances).sum(axis=0))
            compared += self._of_task(policy, world, starts, episodes, rng)
        entropy = float(np.concatenate(entropies).mean())
        return _comparisons(world, compared, entropy) if compared else None, played

    def _of_task(
        self,
        policy: Policy,
        world: Relational,
        starts: Starts,
        episodes: LaneEpisodes,
        rng: np.random.Generator,
    ) -> list[Pair]:
        """Pairs in the states that were met, and as many on the way to any rare reward."""
        room = constants.MOST_BYTES // (self._settings.batch * starts.graph_bytes() + 1) + 1
        wanted = min(constants.PAIRS, room) * len(starts.steps)
        compared = list(self._compared(policy, episodes.met, wanted, rng))
        for times in range(2, constants.ATTEMPTS + 1):  # where few actions make a difference
            if (missing := wanted - len(compared)) > wanted / 3:
                met = play_episodes(policy, starts.repeated(times), self._epsilon, rng).met
                more = self._compared(policy, met, times * missing, rng)
                compared += itertools.islice(more, missing)
        simulator, lane, (steps,) = starts.take(np.zeros(1, np.intp))
        above, tries = rare_above(episodes.highest), constants.TRIES * len(starts.steps)
        if way := way_to_reward(world, simulator, lane, steps, above, tries, rng):
            met = Starts(simulator, way.lanes, steps - way.times)
            compared += self._compared(policy, met, wanted, rng)
        return compared

    def _compared(
        self, policy: Policy, met: Starts, count: int, rng: np.random.Generator
    ) -> Iterator[Pair]:
        """Of so many pairs in these states, those whose rollouts differ."""
        pairs = draw_pairs(met, met.player(policy).scorer(met.lanes), count, rng)
        differences = self._differences(policy, pairs, rng)
        for lane in np.flatnonzero(differences).tolist():
            state = met.simulator.state(pairs.starts.lanes, lane)
            first, rival, other = pairs.places[lane].tolist()
            yield Pair(state, first, rival, other, differences[lane], pairs.margins[lane])

    def _differences(self, policy: Policy, pairs: Pairs, rng: np.random.Generator) -> Array:
        """The mean of each pair's greedy rollouts. Those of like length are played together."""
        count, player = self._settings.rollouts, pairs.starts.player(policy)
        steps = np.minimum(pairs.starts.steps, self._settings.rollout_steps)
        means = np.zeros(len(steps))
        parts = 1 + len(steps) * count // constants.LANES
        for part in np.array_split(steps.argsort(kind="stable"), parts):
            wide = part.repeat(count)
            lanes, seeds = pairs.starts.lanes.take(wide, axis=-1), new_seeds(len(wide), rng)
            each = player.differences(
                lanes, seeds, steps[wide], pairs.actions[wide, :2], self._gamma
            )
            means[part] = each.reshape(-1, count).mean(axis=1)
        return means


def _comparisons(world: Relational, compared: Sequence[Pair], entropy: float) -> Comparisons:
    """Pairs that repeat become one heavier example, and so count as one witness for a pattern."""
    moves_in = functools.cache(lambda state: cast(Moves, moves_of(world, state)))
    repeats: dict[tuple[State, int, int], list[float]] = {}
    for state, first, rival, _, difference, margin in compared:
        advantage = math.copysign(abs(difference) ** constants.POWER, difference)
        advantage *= 2 * expit(-margin / math.copysign(constants.MARGIN, difference))
        key = state, min(first, rival), max(first, rival)
        repeats.setdefault(key, []).append(advantage if first < rival else -advantage)
    weights = np.array(list(map(len, repeats.values()))) ** constants.REPEATS
    advantages = weights * list(map(fmean, repeats.values()))
    spread = math.sqrt(fmean(abs(own.difference) ** (2 * constants.POWER) for own in compared))
    contrasts = [
        Example(moves_in(state).only(places), np.array([weight, -weight]))
        for (state, *places), weight in zip(repeats, weights.tolist(), strict=True)
    ]
    probed = compared[:: constants.PAIRS_A_PROBE]
    return Comparisons(
        contrasts=contrasts,
        advantages=advantages / spread,
        unit=spread ** (1 / constants.POWER),
        spread=1.0,
        steps=round(constants.PAIR_STEPS * weights @ weights),
        probes=[probe(moves_in(own.state), own.first, own.other) for own in probed],
        entropy=entropy,
        pace=constants.ROLLOUTS,
    )

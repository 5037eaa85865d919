"""Experience from episodes: the policy plays them, and a critic judges its choices."""

import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rrl.agents.actor_critic import constants
from rrl.agents.actor_critic.critic import Critic, Trajectories, plain_advantages
from rrl.agents.actor_critic.experience import Comparisons, Ending, Visit, Visits, probe
from rrl.agents.actor_critic.rehearsal import Rehearsal
from rrl.agents.actor_critic.sampling import draw
from rrl.agents.actor_critic.settings import ActorCriticSettings
from rrl.agents.base import Transition
from rrl.limits import unlimited
from rrl.patterns.arrays import byte_count, vertex_count
from rrl.patterns.candidates import Grammar
from rrl.patterns.examples import Example, Examples
from rrl.patterns.moves import moves_of
from rrl.patterns.policy import Policy
from rrl.protocols import Action, Relational, State

log = logging.getLogger(__name__)


class _Draws(NamedTuple):
    """The uniform numbers that decide one step."""

    action: float
    others: float
    kept: float
    random_step: float
    probe: float


class EpisodeCollector:
    """It chooses the moves of episodes, and turns each full batch of them into comparisons."""

    def __init__(self, settings: ActorCriticSettings, gamma: float, epsilon: float) -> None:
        self._settings, self._gamma, self._epsilon = settings, gamma, epsilon
        self._critic, self._rehearsal, self._batch = Critic(), Rehearsal(), Visits()
        self._episode: list[Visit] = []
        self._episodes = self._steps = 0  # in earlier batches
        self._warned = False

    def begin_anew(self) -> None:
        self._batch, self._episodes, self._steps = Visits(), 0, 0
        self._rehearsal = Rehearsal()

    def choose(
        self, policy: Policy, world: Relational, state: State, rng: np.random.Generator
    ) -> Action | None:
        """A draw from the policy, or now and then random steps, which only lead somewhere new."""
        if (moves := moves_of(world, state)) is None:
            return None
        scores, batch = policy.scores(moves), self._batch
        seen = moves.unmarked(int(scores.argmax()))
        draws, any_action = _Draws(*rng.random(5).tolist()), int(rng.integers(len(scores)))
        if batch.size > constants.MOST_BYTES and len(self._episode) > 1:  # the rest is only played
            return moves.actions[draw(scores, draws.action, draws.others, draws.kept)[0][0]]
        batch.size += byte_count(seen)
        if draws.random_step < self._chance_of_random_step():
            self._episode.append(Visit(seen))
            return moves.actions[any_action]
        drawn, weights, entropy = draw(scores, draws.action, draws.others, draws.kept)
        chosen, *others = drawn.tolist()
        contrast = Example(moves.only([chosen, *others]), weights) if others else None
        self._episode.append(Visit(seen, contrast, played=True))
        batch.entropy += entropy
        if draws.probe < max(constants.LEAST_PROBED, 1 - len(batch.probes) / constants.PROBES):
            batch.probes.append(probe(moves, chosen, any_action))
        return moves.actions[chosen]

    def _chance_of_random_step(self) -> float:
        if not self._epsilon or (self._episode and self._episode[-1].played):
            return self._epsilon
        return constants.LONGER if self._episode else constants.OPENING

    def finish(
        self,
        policy: Policy,
        world: Relational,
        episode: Sequence[Transition],
        grammar: Grammar | None,
        rng: np.random.Generator,
    ) -> Comparisons | None:
        """Take in what came of the episode's choices. None until that fills a batch."""
        self._add(policy, world, episode)
        if self._settings.rollouts and episode:
            vertices = self._batch.endings[-1].vertices
            choose = functools.partial(self.choose, policy, world, rng=rng)
            with unlimited():
                for rehearsed in self._rehearsal.episodes(world, episode, vertices, choose, rng):
                    self._add(policy, world, rehearsed)
        self._batch.episodes += 1
        if not self._is_full():
            return None
        batch, self._batch = self._batch, Visits()
        self._episodes += batch.episodes
        self._steps += len(batch.visits)
        return self._judged(batch, policy, grammar, rng)

    def _add(self, policy: Policy, world: Relational, episode: Sequence[Transition]) -> None:
        if episode:
            steps, last = sum(not step.instant for step in episode), episode[-1]
            ended = last.terminated or not list(world.legal_actions(last.next_state))
            self._batch.endings.append(Ending(vertex_count(self._episode[0].state), steps, ended))
        self._batch.visits += self._completed(policy, world, episode)

    def _completed(
        self, policy: Policy, world: Relational, episode: Sequence[Transition]
    ) -> list[Visit]:
        visits, self._episode = self._episode, []
        episode = episode[: len(visits)]
        ended = not episode or episode[-1].terminated
        if not ended and (moves := moves_of(world, episode[-1].next_state)):
            visits.append(Visit(moves.unmarked(int(policy.scores(moves).argmax()))))
            self._batch.size += byte_count(visits[-1].state)
        for i, step in enumerate(episode):
            if visits[i].played:
                goes_on = i + 1 < len(visits)
                gamma, trace = (1.0, 1.0) if step.instant else (self._gamma, self._settings.trace)
                visits[i] = visits[i]._replace(
                    reward=step.reward,
                    discount=gamma * goes_on,
                    trace=trace * (goes_on and visits[i + 1].played),
                    instant=step.instant,
                )
        return visits

    def _is_full(self) -> bool:
        episodes = max(self._settings.batch, constants.EPISODE_SHARE * self._episodes)
        steps = max(constants.FEWEST_STEPS, constants.STEP_SHARE * self._steps)
        batch = self._batch
        long = len(batch.visits) >= min(steps, constants.MOST_STEPS)
        return batch.episodes >= episodes or long or batch.size > constants.MOST_BYTES

    def _judged(
        self, batch: Visits, policy: Policy, grammar: Grammar | None, rng: np.random.Generator
    ) -> Comparisons | None:
        """None if the batch has no choice or no reward."""
        paths = self._centred(batch)
        contrasts = {i: visit.contrast for i, visit in enumerate(batch.visits) if visit.contrast}
        unit = float(np.abs(paths.rewards).max(initial=0))
        if not contrasts or not unit:
            return None
        paths = paths._replace(rewards=paths.rewards / unit)
        if self._settings.critic:
            states = Examples([Example(visit.state) for visit in batch.visits])
            advantages = self._critic.advantages(states, paths, policy.patterns, grammar, rng)
        else:
            advantages = plain_advantages(paths)
        return Comparisons(
            contrasts=list(contrasts.values()),
            advantages=advantages[list(contrasts)],
            unit=unit,
            spread=float(advantages[paths.played].std()),
            steps=len(batch.visits),
            probes=batch.probes,
            entropy=batch.entropy / int(paths.played.sum()),
            pace=constants.EPISODES,
        )

    def _centred(self, batch: Visits) -> Trajectories:
        """With the median reward taken off every step, where that changes no preference."""
        paths = batch.trajectories()
        timed = paths.played & ~np.array([visit.instant for visit in batch.visits], bool)
        if not timed.any():
            return paths
        level = np.median(rewards := paths.rewards[timed])
        if batch.lengths_are_fixed():
            return paths._replace(rewards=paths.rewards - level * timed)
        if not self._warned and 0 < constants.FLAT * np.ptp(rewards) < abs(level):
            self._warned = True
            log.warning(
                "All rewards are near %.6g, and episodes differ in length, so the agent will learn"
                " little but to make them %s. If that is not meant, subtract it from the rewards.",
                *(level, "long" if level > 0 else "short"),
            )
        return paths

    def get_state(self) -> dict[str, Any]:
        parts = {"critic": self._critic.get_state(), "batch": self._batch.get_state()}
        parts["rehearsal"] = self._rehearsal.get_state()
        return parts | {"episodes": self._episodes, "steps": self._steps}

    def set_state(self, state: Mapping[str, Any]) -> None:
        self._critic.set_state(state["critic"])
        if "rehearsal" in state:
            self._rehearsal.set_state(state["rehearsal"])
        self._batch = Visits.from_state(state["batch"])
        self._episodes, self._steps = state["episodes"], state["steps"]

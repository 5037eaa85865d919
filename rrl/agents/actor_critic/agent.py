"""The agent: it plays a batch of episodes, has the critic judge them, and improves the actor."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from rrl.agents.actor_critic.actor import Actor
from rrl.agents.actor_critic.critic import Critic, Trajectories, plain_advantages
from rrl.agents.actor_critic.experience import Batch, Step, pack_examples, renewed, unpack_examples
from rrl.agents.actor_critic.moves import Moves, moves_of
from rrl.agents.actor_critic.sampling import draw
from rrl.agents.actor_critic.settings import ActorCriticSettings
from rrl.agents.base import Agent, Move, Transition
from rrl.arrays import Array
from rrl.errors import NumericalError
from rrl.patterns.candidates import Grammar
from rrl.patterns.examples import Example, Examples
from rrl.patterns.language import feature_words, legend
from rrl.patterns.policy import damped
from rrl.protocols import Action, Relational, State
from rrl.words import contrast_table, weight_table

TIE = 1e-6
OPENING, LONGER = 0.5, 0.7  # the chances of a random step at the start, and after a random step
PROBES = 300  # about as many are taken of a batch
# A batch ends at its number of episodes or of steps. Both grow with what came before, by a share.
EPISODE_SHARE, STEP_SHARE, STEPS = 1 / 8, 1 / 30, (4000, 20_000)
SEARCH_WORK = 100  # vertices that the search for patterns may look at, for each step played
_DIFFERENCE = np.array([1.0, -1.0])


class ActorCritic(Agent):
    """A natural actor-critic whose actor and critic are Gaussian processes over walk patterns.

    An action's value is its score less the mean score. These are log-odds, not returns.
    """

    def __init__(
        self, settings: ActorCriticSettings, gamma: float, epsilon: float, seed: int = 0
    ) -> None:
        super().__init__(seed)
        self.settings, self.gamma, self.epsilon = settings, gamma, epsilon
        self.actor, self.critic = Actor(settings), Critic()
        self._batch = Batch()
        self._episode: list[Step] = []
        self._probes: list[Example] = []
        self._episodes = self._steps = 0  # in earlier batches
        self._spread = 0.0  # of the advantages; it falls with a lag, so that noise is no signal
        self._credit = 0  # for search, in vertices
        self._metrics = {"entropy": 0.0, "divergence": 0.0, "bellman_error": 0.0}

    def action_values(self, world: Relational, state: State) -> dict[Action, float]:
        if (moves := moves_of(world, state)) is None:
            return {}
        scores = self._features(moves) @ self.actor.mean.weights
        return dict(zip(moves.actions, (scores - scores.mean()).tolist(), strict=True))

    def estimate(
        self, world: Relational, state: State, actions: Sequence[Action]
    ) -> tuple[Array, Array]:
        if not actions:
            return np.zeros(0), np.zeros(0)
        policy, rows = self.actor.mean, self._rows(world, state, actions)
        rows -= rows.mean(axis=0)
        variances = ((rows @ policy.covariance) * rows).sum(axis=1)
        return rows @ policy.weights, np.sqrt(variances.clip(0))

    def best_actions(self, world: Relational, state: State) -> list[Action]:
        if (moves := moves_of(world, state)) is None:
            return []
        scores = self._features(moves) @ self.actor.mean.weights
        return [moves.actions[i] for i in (scores >= scores.max() - TIE).nonzero()[0].tolist()]

    def explore(self, world: Relational, state: State, rng: np.random.Generator) -> Action | None:
        """A draw from the policy, or now and then random steps, which only lead somewhere new."""
        if (moves := moves_of(world, state)) is None:
            return None
        scores, batch = moves.scores(self.actor.latest), self._batch
        seen = moves.unmarked(int(scores.argmax()))
        luck, any_action = rng.random(5), int(rng.integers(len(scores)))
        if luck[3] < self._chance_of_random_step():
            self._episode.append(Step(seen))
            return moves.actions[any_action]
        drawn, weights, entropy = draw(scores, luck)
        positions = drawn.tolist()
        contrast = Example(moves.only(positions), weights) if len(positions) > 1 else None
        self._episode.append(Step(seen, contrast, played=True))
        batch.entropy += entropy
        if luck[4] < max(0.05, 1 - len(batch.probes) / PROBES):
            batch.probes.append(Example(moves.only([positions[0], any_action]), _DIFFERENCE))
        return moves.actions[positions[0]]

    def _chance_of_random_step(self) -> float:
        if not self.epsilon or (self._episode and self._episode[-1].played):
            return self.epsilon
        return LONGER if self._episode else OPENING

    def learn(
        self, world: Relational, episode: Sequence[Transition], rng: np.random.Generator
    ) -> None:
        steps, self._episode = self._episode, []
        ended = not episode or episode[-1].terminated
        if not ended and (moves := moves_of(world, episode[-1].next_state)):
            steps.append(Step(moves.unmarked(int(moves.scores(self.actor.latest).argmax()))))
        for i, transition in enumerate(episode):
            if steps[i].played:
                goes_on = i + 1 < len(steps)
                decays = (1.0, 1.0) if transition.instant else (self.gamma, self.settings.trace)
                discount, trace = decays[0] * goes_on, decays[1] * (goes_on and steps[i + 1].played)
                steps[i] = Step(*steps[i][:3], transition.reward, discount, trace)
        batch = self._batch
        batch.steps += steps
        batch.episodes += 1
        enough_episodes = batch.episodes >= max(self.settings.batch, EPISODE_SHARE * self._episodes)
        if enough_episodes or len(batch.steps) >= np.clip(STEP_SHARE * self._steps, *STEPS):
            self._batch = Batch()
            self._episodes += batch.episodes
            self._steps += len(batch.steps)
            self._update(batch, rng)

    def _update(self, batch: Batch, rng: np.random.Generator) -> None:
        played, rewards, discounts, traces = batch.numbers()
        contrasts = {i: step.contrast for i, step in enumerate(batch.steps) if step.contrast}
        scale = float(np.abs(rewards).max(initial=0))
        if not contrasts or not scale:
            return
        paths = Trajectories(played > 0, rewards / scale, discounts, traces)
        examples, grammar = Examples(list(contrasts.values())), None
        if self._credit >= 0:
            grammar = Grammar(self.settings.depth, self.settings.closures)
            self._credit -= examples.vertices
        self._credit = min(self._credit + SEARCH_WORK * len(played), 0)

        if self.settings.critic:
            states = Examples([Example(step.state) for step in batch.steps])
            known = self.actor.latest.patterns
            advantages = self.critic.advantages(states, paths, known, grammar, rng)
        else:
            advantages = plain_advantages(paths)
        error = scale * float(advantages[paths.played].std())
        if not np.isfinite(error):
            raise NumericalError("the returns overflow; scale the rewards down")
        self._spread, divergence = max(error, 0.7 * self._spread), 0.0
        if self._spread > 1e-6 * scale:
            targets = advantages[list(contrasts)] * (scale / self._spread)
            probes = Examples(self._probes + batch.probes)
            divergence = self.actor.update(examples, targets, len(played), probes, grammar, rng)
            self._probes = renewed(self._probes, batch.probes, max(self.actor.updates, 1), rng)
        entropy = batch.entropy / int(played.sum())
        self._metrics = {"entropy": entropy, "divergence": divergence, "bellman_error": error}

    def _features(self, moves: Moves) -> Array:
        """A count that outgrows the training worlds must not drown the other features."""
        return damped(moves.rows(self.actor.mean), self.actor.spans)

    def _rows(self, world: Relational, state: State, actions: Sequence[Action]) -> Array:
        """Of some legal actions."""
        moves = cast(Moves, moves_of(world, state))
        positions = {action: position for position, action in enumerate(moves.actions)}
        return self._features(moves)[[positions[action] for action in actions]]

    @property
    def examples(self) -> int:
        return len(self.actor.mean.weights)

    def metrics(self) -> dict[str, float]:
        return super().metrics() | self._metrics

    def describe(self, top: int) -> str:
        policy = self.actor.mean
        if not policy.features:
            return "The policy has no patterns yet: all moves tie."
        words = list(map(feature_words, policy.features))
        stds = np.sqrt(policy.covariance.diagonal().clip(0))
        intro = f"A move's score is the weighted sum of {len(words)} patterns."
        table = weight_table(words, policy.weights, stds, top, legend(policy.features))
        return f"{intro}\n{table}"

    def reasons(
        self, world: Relational, state: State, moves: Sequence[Move], top: int
    ) -> Iterable[str]:
        worse = [move for move in moves if move.value < moves[0].value - TIE]
        if worse:
            best, other = self._rows(world, state, [moves[0].action, worse[0].action])
            words = list(map(feature_words, self.actor.mean.features))
            yield f"Why {moves[0].name} beats {worse[0].name}:"
            yield contrast_table(words, self.actor.mean.weights, best, other, top)

    def get_state(self) -> dict[str, Any]:
        return {
            "actor": self.actor.get_state(),
            "critic": self.critic.get_state(),
            "batch": self._batch.get_state(),
            "probes": pack_examples(self._probes),
            "episodes": self._episodes,
            "steps": self._steps,
            "spread": self._spread,
            "credit": self._credit,
            "metrics": self._metrics,
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.actor.set_state(state["actor"])
        self.critic.set_state(state["critic"])
        self._batch = Batch.from_state(state["batch"])
        self._probes = unpack_examples(state["probes"])
        self._episodes, self._steps, self._spread = (
            state[k] for k in ("episodes", "steps", "spread")
        )
        self._credit, self._metrics = state["credit"], dict(state["metrics"])

"""Look-ahead with one budget for a whole episode, in a world without chance.

It is the pilot method (Duin and Voß 1999): change one move of the best line, let the policy play
on from there, and keep the new line if it earns more. Changes are tried from front to back.
"""

import contextlib
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rrl.arrays import Array
from rrl.batches import Lanes, Positions
from rrl.limits import LimitError, limited
from rrl.luck import new_seeds
from rrl.planning.rollouts import LanePlayer

LANES = 96  # changes that are tried at once
NOISE = 0.5  # in the choice of those, in units of score
RESTART = 0.3  # the temperature of a new first line, once all of one have been tried
FIRST_STEPS = 30  # the first round changes only so many last moves, and shows how long a step takes
ROUNDING = 1e-12  # of a return


class _Line(NamedTuple):
    lanes: Lanes  # the state before each action
    actions: Positions
    rewards: Array

    @property
    def total(self) -> float:
        return math.fsum(self.rewards)

    def beats(self, total: float) -> bool:
        return self.total - total > ROUNDING * abs(total)


class Pilot:
    def __init__(
        self, player: LanePlayer, root: Lanes, steps: int, rng: np.random.Generator
    ) -> None:
        self._player, self._root, self._steps, self._rng = player, root, steps, rng
        self._pace = 0.0  # the seconds of a round, for each step

    def improved(
        self, actions: Sequence[int], seconds: float, bound: float = math.inf
    ) -> list[int]:
        """A line that is at least as good. It ends early at a `bound` on all returns."""
        deadline, empty = time.monotonic() + seconds, np.zeros(0, np.intp)
        nothing = _Line(self._root[..., :0], empty, np.zeros(0))
        best = nothing._replace(actions=np.array(actions))
        with contextlib.suppress(LimitError), limited(seconds):
            best = line = self._joined(nothing, self._root, best.actions)
            first = max(len(actions) - FIRST_STEPS, 0)
            best = line = self._round(line, first, len(actions))[0]
            first = 0
            while bound - best.total > ROUNDING * abs(best.total):
                # What is left of the time is to last for the rounds from here to the end.
                steps = (deadline - time.monotonic()) / self._pace
                first = max(first, len(line.actions) - int(0.9 * steps))
                if (rest := len(line.actions) - first) > 0:
                    line, first = self._round(line, first, math.ceil(rest**2 / (2 * steps)))
                else:
                    line, first = self._joined(nothing, self._root, self._sampled()), 0
                best = line if line.beats(best.total) else best
        return list(best.actions.tolist())

    def _round(self, line: _Line, first: int, width: int) -> tuple[_Line, int]:
        """Try changes in so many steps from the first. Returns the line, and where to go on."""
        began = time.monotonic()
        moves, places, stop = self._changes(line, first, width)
        if len(moves):
            returns, played = self._played(self._player, line.lanes[..., places], places, moves)
            returns += np.append(0, line.rewards.cumsum())[places]
            if returns.max() - line.total > ROUNDING * abs(line.total):
                place = int(places[lane := int(returns.argmax())])
                kept = _Line(line.lanes[..., :place], line.actions[:place], line.rewards[:place])
                line, stop = self._joined(kept, line.lanes[..., [place]], played[lane]), place + 1
        self._pace = (time.monotonic() - began) / max(len(line.actions) - first, 1) + 1e-9
        return line, stop

    def _changes(self, line: _Line, first: int, width: int) -> tuple[Positions, Positions, int]:
        """The likeliest other moves, their steps, and the end of those. Few widen the stretch."""
        stop = min(first + width, len(line.actions))
        scores = self._player.scorer(np.ascontiguousarray(line.lanes[..., first:stop]))
        gaps = scores.max(axis=0) - scores
        gaps[line.actions[first:stop], np.arange(stop - first)] = np.inf
        moves, places = np.isfinite(gaps).nonzero()
        if len(moves) < LANES * 2 / 3 and stop < len(line.actions):
            return self._changes(line, first, math.ceil(1.5 * width))
        some = (gaps[moves, places] - NOISE * self._rng.gumbel(size=len(moves))).argsort()[:LANES]
        return moves[some], first + places[some], stop

    def _sampled(self) -> Positions:
        player, lanes = self._player._replace(temperature=RESTART), self._root.repeat(LANES, -1)
        returns, played = self._played(player, lanes, np.zeros(LANES, np.intp), None)
        return played[int(returns.argmax())]

    def _played(
        self, player: LanePlayer, lanes: Lanes, places: Positions, moves: Positions | None
    ) -> tuple[Array, list[Positions]]:
        """Each lane's return and actions."""
        returns, owners, actions = np.zeros(len(places)), [], []
        seeds, lanes = new_seeds(len(places), self._rng), np.ascontiguousarray(lanes)
        for turn in player.turns(lanes, seeds, self._steps - places, moves):
            returns[turn.playing] += turn.outcomes.rewards
            owners.append(turn.playing)
            actions.append(turn.actions)
        lane_of = np.concatenate(owners)
        in_order = np.concatenate(actions)[lane_of.argsort(kind="stable")]
        return returns, np.split(in_order, np.bincount(lane_of).cumsum()[:-1])

    def _joined(self, line: _Line, lane: Lanes, actions: Positions) -> _Line:
        """With these actions after it, from the state that it leads to."""
        lanes, rewards, luck = [line.lanes], [line.rewards], new_seeds(1, self._rng)
        for action in actions[:, None]:
            lanes.append(lane)
            lane, reward, _, _ = self._player.rules.step(lane, action, luck)
            rewards.append(reward)
        return _Line(
            np.concatenate(lanes, -1), np.append(line.actions, actions), np.concatenate(rewards)
        )

"""Finding a route to the goal with a learnt score: greedy play, then best-first search."""

from __future__ import annotations

import contextlib
import gc
import heapq
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rrl.agents.transfer.routes import Budget
from rrl.agents.transfer.tracker import Scorer
from rrl.graph import Edge, GraphEdit
from rrl.protocols import Action, State

BATCH = 250  # moves scored at once; a search scores more only if none of these is good enough
GREEDY_BATCH = 1000
POOL = 20_000  # moves generated at once, to be put in order of promise
VISIT = 25  # the work of visiting a state, where scoring a move is 1
GREEDY_PATIENCE = 50_000  # work without progress
FIRST_PATIENCE, LAST_PATIENCE = 100_000, 5_000_000  # the same, before a search starts afresh
NEAR_WORK = 2_000  # the same, before the far queue gets a share
EARLY_SHARE, LATE_SHARE = 0.2, 0.5
LEAST_GAINS = (0.5, 0.0)  # smaller falls of the score are not progress; by attempt, in turn
TIER_STEPS = 2.0  # what a tier adds to a priority, in typical steps


@contextlib.contextmanager
def _without_collector() -> Iterator[None]:
    """Search makes millions of objects, among which the collector would seek cycles in vain."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Route(NamedTuple):
    actions: list[Action]
    greedy: bool


class Step(NamedTuple):
    change: float
    action: Action
    state: State


class Searcher:
    """Looks for a route from one state. Lower scores are better, by about 1 for a good move."""

    def __init__(
        self, env: Any, start: State, scorer: Scorer, budget: Budget, rng: np.random.Generator
    ) -> None:
        self.env, self.start, self.budget, self.rng = env, start, budget, rng
        self._scorer = scorer
        self._remembered: dict[Action, float] = {}  # the change that a move made when last scored
        self.unsolvable = False

    @_without_collector()
    def route(self) -> Route | None:
        actions, descent = self._greedy()
        if actions is not None:
            return Route(actions, True)
        patience = FIRST_PATIENCE
        gains = itertools.cycle(LEAST_GAINS)
        while self.budget and not self.unsolvable:
            if (actions := _BestFirst(self, next(gains)).run(descent, patience)) is not None:
                return Route(actions, False)
            descent, patience = [], min(2 * patience, LAST_PATIENCE)
        return None

    def scored(self, state: State, actions: list[Action]) -> list[tuple[float, Action, GraphEdit]]:
        """Moves with the change that each makes to the score, best first; ties at random."""
        self.budget.spent += VISIT + len(actions)
        if not actions:
            return []
        edits = list(map(self.env.edit, itertools.repeat(state), actions))
        changes = self._scorer.changes(self.env, state, edits)
        order = np.lexsort((self.rng.random(len(actions)), changes)).tolist()
        values = changes.tolist()
        if self._remembered:
            self._remembered.update(zip(actions, values, strict=True))
        return [(values[i], actions[i], edits[i]) for i in order]

    def promising_first(self, state: State, batch: int) -> Iterator[Action]:
        """A state's moves. Of more than a batch, the newly legal and the lately good come first."""
        moves = iter(self.env.distinct_actions(state))
        pool = list(itertools.islice(moves, POOL))
        if len(pool) <= batch:
            self._remembered = {}
            return iter(pool)
        known = map(self._remembered.get, pool, itertools.repeat(-math.inf))
        self._remembered = dict(zip(pool, known, strict=True))
        return itertools.chain(sorted(pool, key=self._remembered.__getitem__), moves)

    def _greedy(self) -> tuple[list[Action] | None, list[Step]]:
        """Take the best move to an unvisited state, until too many have set no new lowest score.

        Gives the route if this reaches the goal, and the first steps, while the score only fell.
        """
        state, visited, steps = self.start, {self.start}, list[Step]()
        score = best = 0.0
        idle_steps = idle_work = 0
        patience = len(self.env.state_graph(state).labels) + 10
        while not self.env.is_goal(state):
            spent, stalled = self.budget.spent, idle_steps > patience or idle_work > GREEDY_PATIENCE
            if stalled or (step := self._best_step(state, visited)) is None:
                return None, list(itertools.takewhile(lambda step: step.change < 0, steps))
            visited.add(state := step.state)
            steps.append(step)
            if (score := score + step.change) < best:
                best, idle_steps = score, 0
                idle_work = max(idle_work - (self.budget.spent - spent) // 4, 0)
            else:
                idle_steps, idle_work = idle_steps + 1, idle_work + self.budget.spent - spent
        return [step.action for step in steps], []

    def _best_step(self, state: State, visited: set[State]) -> Step | None:
        best: Step | None = None
        moves = self.promising_first(state, GREEDY_BATCH)
        while self.budget and (batch := list(itertools.islice(moves, GREEDY_BATCH))):
            for change, action, _ in self.scored(state, batch):
                if best and change >= best.change:
                    break
                if (after := self.env.successor(state, action)) not in visited:
                    best = Step(change, action, after)
            if best and best.change < 0:
                break
        return best


@dataclass(slots=True)
class _Node:
    state: State
    parent: _Node | None
    action: Action
    score: float
    level: float  # the score at the last progress on the way here


@dataclass(slots=True)
class _Open:
    """Moves from one node that wait their turn: scored ones, worst first, or the unscored rest."""

    node: _Node
    tier: int
    seen: set[Edge]
    scored: list[tuple[float, Action]]
    rest: Iterator[Action] | None = None

    @property
    def score(self) -> float:
        return self.scored[-1][0] if self.scored else self.node.score


class _BestFirst:
    """Greedy best-first search that crosses plateaus by novelty (Lipovetzky and Geffner 2012).

    From a state with a new lowest score, tier 0 follows chains in which each move is made legal by
    the one before and adds an edge not yet seen at this level. Tier 1 allows one break in a chain,
    if the next move touches the same vertices. Tier 2 is every other move, so nothing is lost.

    Two queues share the work. The near one holds only what descends from the best state so far. The
    far one holds everything, by tier first, and so backs out of dead ends.
    """

    def __init__(self, searcher: Searcher, gain: float) -> None:
        self._searcher, self._env, self._gain = searcher, searcher.env, gain
        self._queues: tuple[list[Any], list[Any]] = [], []
        self._serial = itertools.count()
        self._closed = {searcher.start}
        self._seen: dict[tuple[float, object], set[Edge]] = {}
        self._best = math.inf

    def run(self, descent: list[Step], patience: int) -> list[Action] | None:
        """Search on from the end of some first steps, until it has long made no progress."""
        budget = self._searcher.budget
        began = progressed = budget.spent
        node = _Node(self._searcher.start, None, None, 0.0, 0.0)
        for change, action, state in descent:
            passed = _Open(node, 1, set(), [], _lazily(self._env, node.state))
            self._push(passed, far=True, serial=next(self._serial))
            node = _Node(state, node, action, node.score + change, node.score + change)
            self._closed.add(state)
        self._descend(node)
        far_work = 0  # since the last progress
        while budget and (waited := budget.spent - progressed) < max(patience, progressed - began):
            share = EARLY_SHARE if waited < FIRST_PATIENCE else LATE_SHARE
            far = not self._queues[0] or far_work < share * (waited - NEAR_WORK)
            if not self._queues[far]:
                self._searcher.unsolvable = True
                break
            best, spent = self._best, budget.spent
            if (new := self._advance(far)) and self._env.is_goal(new.state):
                return _actions_to(new)
            if self._best < best:
                progressed, far_work = budget.spent, 0
            elif far:
                far_work += budget.spent - spent
        return None

    def _advance(self, far: bool) -> _Node | None:
        """Take the first entry of a queue. Gives the state that this reaches, if it is new."""
        _, score, serial, waiting = heapq.heappop(self._queues[far])
        if waiting.rest:
            moves, waiting.rest = waiting.rest, None
            self._expand(waiting.node, moves, waiting.tier, waiting.seen)
            return None
        taken = waiting.scored.pop() if waiting.scored and waiting.score == score else None
        if waiting.scored:
            self._push(waiting, far, serial)
        if taken is None:  # the other queue got there first
            return None
        parent, action = waiting.node, taken[1]
        self._searcher.budget.spent += 3
        state = self._env.successor(parent.state, action)
        if state in self._closed:
            return None
        self._closed.add(state)
        node = _Node(state, parent, action, score, parent.level)
        if score < parent.level - self._gain:
            node.level = score
            self._descend(node)
            return node
        if waiting.tier < 2:
            chain = self._env.new_actions(parent.state, state)
            self._expand(node, chain, waiting.tier, waiting.seen, only_novel=True)
        pivot = self._env.edit(parent.state, action).added
        seen = self._seen.setdefault((node.level, pivot), set())
        self._open(_Open(node, max(waiting.tier, 1), seen, [], _lazily(self._env, state)))
        return node

    def _descend(self, node: _Node) -> None:
        """Expand a state that has made progress."""
        moves = _lazily(self._env, node.state)
        if node.score < self._best:
            for *_, waiting in self._queues[0]:
                if waiting.rest:  # free its memory
                    waiting.rest, waiting.tier = _lazily(self._env, waiting.node.state), 1
            self._queues[0].clear()
            self._best, moves = node.score, self._searcher.promising_first(node.state, BATCH)
        seen = self._seen.setdefault((node.level, None), set())
        self._expand(node, moves, 0, seen)

    def _expand(
        self,
        node: _Node,
        moves: Iterator[Action],
        tier: int,
        seen: set[Edge],
        only_novel: bool = False,
    ) -> None:
        """Score a batch of moves, and queue them by tier."""
        batch = list(itertools.islice(moves, POOL if only_novel else BATCH))
        touched = None
        if tier and not only_novel and node.parent:
            touched = _vertices(self._env.edit(node.parent.state, node.action))
        tiers: tuple[list[tuple[float, Action]], ...] = [], [], []
        for change, action, edit in self._searcher.scored(node.state, batch):
            score, marks = node.score + change, edit.added or edit.removed
            aside = touched and touched.isdisjoint(_vertices(edit))
            if score < node.level - self._gain:  # progress, unless it is a known way to this score
                there = self._seen.setdefault((score, "arrivals"), set())
                tiers[2 if there.issuperset(marks) else 0].append((score, action))
                there.update(marks)
            elif not aside and not seen.issuperset(marks):
                seen.update(marks)
                tiers[tier].append((score, action))
            elif not only_novel:
                tiers[2].append((score, action))
        for number, scored in enumerate(tiers):
            if scored:
                self._open(_Open(node, number, seen, scored[::-1]))
        if len(batch) == BATCH and not only_novel:
            self._open(_Open(node, tier, seen, [], moves))

    def _open(self, waiting: _Open) -> None:
        serial = next(self._serial)
        self._push(waiting, True, serial)
        if waiting.node.level == self._best or waiting.score < self._best - self._gain:
            self._push(waiting, False, serial)

    def _push(self, waiting: _Open, far: bool, serial: int) -> None:
        score = waiting.score
        near = score if score < self._best - self._gain else score + TIER_STEPS * waiting.tier
        heapq.heappush(self._queues[far], (waiting.tier if far else near, score, serial, waiting))


def _lazily(env: Any, state: State) -> Iterator[Action]:
    yield from env.distinct_actions(state)


def _vertices(edit: GraphEdit) -> set[int]:
    return {vertex for edge in edit.added + edit.removed for vertex in edge[:2]}


def _actions_to(node: _Node) -> list[Action]:
    actions = []
    while node.parent:
        actions.append(node.action)
        node = node.parent
    return actions[::-1]

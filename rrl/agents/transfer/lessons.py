"""What one route teaches: which moves are better than which, from the states around it."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from rrl.agents.transfer.routes import Budget, shortened, states_along
from rrl.graph import Label
from rrl.protocols import Action, State

MOST_MOVES = 300  # looked at in one state
MOST_STATES = 80  # taught off the route
SHORTENING_WORK = 20_000
REORDERING = 25  # how far along the route a move is looked for


class Verdict(NamedTuple):
    """A state's moves: on a shortest known route, worse than that, and dead ends.

    A dead end is proven, or is a step of the route that cannot be undone and comes too early.
    """

    state: State
    good: list[Action]
    worse: list[Action]
    dead: list[Action]


class Survey:
    """The states around a route, found breadth first, and the steps to go within them.

    `route` is the shortest one that they hold, and `complete` says that they are all there are.
    """

    def __init__(self, env: Any, start: State, route: list[Action], moves: int) -> None:
        """Try about this many moves, and at least those from the route's own states."""
        self._env = env
        self._states: list[State] = []
        self._moves: list[dict[Action, int]] = []  # of the states expanded, which come first
        self._restorable: set[Label] = set()  # labels of the edges that moves on the route can add
        route = shortened(env, start, route, Budget(SHORTENING_WORK))
        along = states_along(env, start, route)
        taken = dict(zip(along, route, strict=False))
        goals, unfinished = self._explore(along, taken, moves)
        self.complete = not unfinished

        self._parents: list[list[int]] = [[] for _ in self._states]
        for number, successors in enumerate(self._moves):
            for successor in successors.values():
                self._parents[successor].append(number)
        self._steps = self._distances(goals)
        self._maybe_alive = self._distances(goals + unfinished)

        self.route: list[Action] = []
        self._path = [0]
        while self._steps[here := self._path[-1]]:
            good, usual = self._good(here), taken.get(self._states[here])
            self.route.append(usual if usual in good else good[0])
            self._path.append(self._moves[here][self.route[-1]])

    def _explore(
        self, along: list[State], taken: dict[State, Action], moves: int
    ) -> tuple[list[int], list[int]]:
        """Gives the goals, and the states with moves that were not tried."""
        env, states = self._env, self._states
        states += dict.fromkeys(along)
        numbers = {state: number for number, state in enumerate(states)}
        goals, unfinished = [], []
        for number, state in enumerate(states):
            if moves <= 0 and number >= len(along):
                break
            actions = []
            if env.is_goal(state):
                goals.append(number)
            else:
                actions = list(itertools.islice(env.distinct_actions(state), MOST_MOVES))
            if len(actions) == MOST_MOVES:
                unfinished.append(number)
            self._moves.append({})
            for action in actions + ([taken[state]] if state in taken and actions else []):
                after = env.successor(state, action)
                if number < len(along):
                    self._restorable.update(edge[2] for edge in env.edit(state, action).added)
                self._moves[-1][action] = reached = numbers.setdefault(after, len(numbers))
                if reached == len(states):
                    states.append(after)
            moves -= len(actions) + 3
        return goals, [*unfinished, *range(len(self._moves), len(states))]

    def verdicts(self) -> Iterator[Verdict]:
        """For the route's states, and for a sample of the rest if all states are known."""
        for position, number in enumerate(self._path[:-1]):
            verdict = self._verdict(number)
            if not self.complete:
                self._reconsider(verdict, position)
            yield verdict
        if self.complete:
            others = sorted({n for n, steps in self._steps.items() if steps} - {*self._path})
            yield from map(self._verdict, others[:: len(others) // MOST_STATES + 1])

    def _verdict(self, number: int) -> Verdict:
        verdict = Verdict(self._states[number], self._good(number), [], [])
        for action, successor in self._moves[number].items():
            if successor not in self._maybe_alive:
                verdict.dead.append(action)
            elif action not in verdict.good:
                verdict.worse.append(action)
        return verdict

    def _good(self, number: int) -> list[Action]:
        nearer = self._steps[number] - 1
        return [a for a, after in self._moves[number].items() if self._steps.get(after) == nearer]

    def _reconsider(self, verdict: Verdict, position: int) -> None:
        """Judge again the moves that the route makes later, by trying them now."""
        for action in [action for action in verdict.worse if action in self.route[position:]]:
            later = self.route.index(action, position)
            final = self._is_final(verdict.state, action)
            if later - position > REORDERING and not final:
                pass  # too far off to say
            elif self._can_come_early(position, later):
                verdict.good.append(action)
            elif final:
                verdict.dead.append(action)
            else:
                continue
            verdict.worse.remove(action)

    def _is_final(self, state: State, action: Action) -> bool:
        """Whether a move removes something for good, and nothing that the next could put back."""
        env = self._env
        removed = set(env.edit(state, action).removed)
        if self._restorable.issuperset(label for _, _, label in removed):
            return False
        after = env.successor(state, action)
        following = itertools.islice(env.new_actions(state, after), MOST_MOVES)
        return all(removed.isdisjoint(env.edit(after, move).added) for move in following)

    def _can_come_early(self, position: int, later: int) -> bool:
        action = self.route[later]
        state = self._states[self._moves[self._path[position]][action]]
        for passed in self.route[position:later]:
            if not self._env.is_legal(state, passed):
                return False
            state = self._env.successor(state, passed)
        return bool(state == self._states[self._path[later + 1]])

    def _distances(self, ends: list[int]) -> dict[int, int]:
        steps = dict.fromkeys(ends, 0)
        queue = list(steps)
        for number in queue:
            for parent in self._parents[number]:
                if parent not in steps:
                    steps[parent] = steps[number] + 1
                    queue.append(parent)
        return steps

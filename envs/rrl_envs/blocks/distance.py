"""The blocks world's first-order distance for RIB."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rrl.graph import Graph
from rrl_envs.blocks.language import read_scene

Stack = tuple[int, ...]  # top first; a block is the bit set of its roles
Table = NDArray[np.int16]

ROLES = {"Moved": 1, "Target": 2, "A": 4, "B": 8}
ROLE_COST = 2
PLAIN_COST = 1.0
MAX_STACKS = 3000
MAX_GRAPHS = 50_000


def block_cost(a: int, b: int) -> int:
    return ROLE_COST * (a ^ b).bit_count()


class EditTable:
    """Edit distances between all the stacks seen so far, which it numbers from 0, the empty one."""

    def __init__(self) -> None:
        self.numbers: dict[Stack, int] = {(): 0}
        self.table: Table = np.zeros((64, 64), np.int16)
        self.levels: list[NDArray[np.intp]] = []  # by height, rows of: stack, its top, its rest
        self.swap = np.array([[block_cost(a, b) for b in range(16)] for a in range(16)])
        self.insert = 1 + self.swap[0]

    def number(self, stack: Stack) -> int:
        if stack in self.numbers:
            return self.numbers[stack]
        top, rest = stack[0], self.number(stack[1:])
        new = self.numbers[stack] = len(self.numbers)
        if new == len(self.table):
            self.table = np.pad(self.table, (0, new // 2))
        shorter, row = self.table[rest], self.table[new]
        row[0] = shorter[0] + self.insert[top]
        for stacks, tops, rests in self.levels:
            row[stacks] = np.minimum(
                np.minimum(shorter[stacks] + self.insert[top], row[rests] + self.insert[tops]),
                shorter[rests] + self.swap[top, tops],
            )
        self.table[:, new] = row
        if len(stack) > len(self.levels):
            self.levels.append(np.zeros((3, 0), np.intp))
        level = len(stack) - 1
        self.levels[level] = np.column_stack([self.levels[level], (new, top, rest)])
        return new


class BlocksDistance:
    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._edits = EditTable()
        self._codes: dict[Graph, tuple[int, ...]] = {}
        self._last: tuple[list[Graph], NDArray[np.intp]] = [], np.zeros((0, 0), np.intp)

    def _code(self, graph):
        code = self._codes.get(graph)
        if code is None:
            stacks, roles, unmet = read_scene(graph)
            marks = [0] * len(graph.labels)
            for role, bit in ROLES.items():
                if role in roles:
                    marks[roles[role]] |= bit
            words = [tuple(marks[b] for b in stack) for stack in stacks]
            named = [self._edits.number(w) for w in words if any(w)]
            plain = sorted((len(w) for w in words if not any(w)), reverse=True)
            code = self._codes[graph] = np.array(
                [*named, *[0] * (4 - len(named)), *plain, *[0] * (10 - len(plain))], np.int16
            ).tobytes()
        return code

    def _matrix(self, xs):
        return np.frombuffer(b"".join(map(self._code, xs)), np.int16).reshape(len(xs), -1).T.copy()

    def __call__(self, xs: Sequence[Graph], ys: Sequence[Graph]) -> NDArray[np.float64]:
        if self._last[0] != ys:
            self._last = list(ys), self._matrix(ys)
        a, b = self._matrix(xs), self._last[1]
        k = int(max(a[:4].any(axis=1).sum(), b[:4].any(axis=1).sum()))
        costs = self._edits.table[a[:k]].take(b[:k], axis=2)
        best = {(): 0}
        for i in range(k):
            best = {
                c: np.minimum.reduce(
                    [best[c[:p] + c[p + 1 :]] + costs[i, :, j] for p, j in enumerate(c)]
                )
                for c in itertools.combinations(range(k), i + 1)
            }
        return best[tuple(range(k))] + PLAIN_COST * np.abs(a[4:, :, None] - b[4:, None, :]).sum(
            axis=0, dtype=np.int16
        )


DISTANCES = {"blocks": BlocksDistance()}

"""An action's graph: the board after the piece has landed and full rows have gone.

The vertices are the cells row by row from the top, the left wall, the right wall and the floor.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rrl.graph import ActionGraphs, Edge, Graph, Label
from rrl.jit import jit
from rrl_envs.tetris.rules import FULL, NEW, Board, Landings, Position, land

VERSION = 1
LABELS = ("empty", "full", "new", "wall", "floor")
RELATIONS = ("right", "down")

_WALL, _FLOOR = LABELS.index("wall"), LABELS.index("floor")  # a cell's mark is its label's place
_LABEL_SETS = (frozenset({"empty"}), *(frozenset({"full", name}) for name in LABELS[1:]))


class Frame(NamedTuple):
    """What the graphs of one size of board share."""

    border: tuple[Label, ...]
    edges: tuple[Edge, ...]
    edge_array: NDArray[np.int32]


@functools.cache
def _frame(height: int, width: int) -> Frame:
    cells = height * width
    rows = [
        [cells + row, *range(row * width, (row + 1) * width), cells + height + row]
        for row in range(height)
    ]
    columns = [
        [*range(column, cells, width), cells + 2 * height + column] for column in range(width)
    ]
    edges = [
        (u, v, relation)
        for relation, paths in enumerate((rows, columns))
        for path in paths
        for u, v in pairwise(path)
    ]
    return Frame(
        (_LABEL_SETS[_WALL],) * (2 * height) + (_LABEL_SETS[_FLOOR],) * width,
        tuple((u, v, RELATIONS[relation]) for u, v, relation in edges),
        np.array(edges, np.int32),
    )


def board_graph(board: Board) -> Graph:
    border, edges, _ = _frame(*board.shape)
    return Graph.unchecked((*(_LABEL_SETS[mark] for mark in board.tobytes()), *border), edges)


def action_graphs(position: Position, landings: Landings, legal: int) -> ActionGraphs:
    """A layer for each of the `legal` actions that have a landing."""
    board = position.board()
    border, _, edges = _frame(*board.shape)
    values = np.zeros((len(LABELS), board.size + len(border), legal), np.float32)
    _write_layers(position.cells, board, position.piece, landings, values)
    return ActionGraphs(LABELS, (), values, RELATIONS, edges)


@jit
def _write_layers(
    cells: bytes, board: Board, piece: int, landings: Landings, values: NDArray[np.float32]
) -> None:
    """Set the ones in `values`. `board` is scratch space."""
    marks, layer = board.ravel(), 0
    for action in range(len(landings)):
        if landings[action] >= 0:
            for cell in range(len(cells)):
                marks[cell] = cells[cell]
            land(board, piece, action, landings[action], NEW)
            for cell in range(len(cells)):
                values[marks[cell], cell, layer] = 1
                if marks[cell] == NEW:
                    values[FULL, cell, layer] = 1
            layer += 1
    for vertex in range(len(cells), values.shape[1]):
        side = _WALL if vertex < len(cells) + 2 * len(board) else _FLOOR
        for layer in range(values.shape[2]):
            values[FULL, vertex, layer] = values[side, vertex, layer] = 1

"""A reader for graph data sets in the TU format."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rrl.errors import InputError
from rrl.graph import UNLABELLED, Edge, Graph, Label

CELL = re.compile(r'[^\s,;"]+')


def read_tu(
    folder: str | os.PathLike[str], *, edge_labels: bool = True
) -> tuple[list[Graph], NDArray[Any] | None]:
    """The graphs of the data set in a folder, and their classes or else their regression targets.

    The targets are None where the data set has neither. Vertex and edge attributes are not read.
    """
    name = _data_set(Path(folder))
    members = _Table.read(Path(f"{name}_graph_indicator.txt"), columns=1)
    arcs = _Table.read(Path(f"{name}_A.txt"), columns=2)
    members.check_range("graph", len(members.rows))
    arcs.check_range("vertex", len(members.rows))
    owners = [number - 1 for (number,) in members.rows]
    count = max(owners) + 1
    if missing := set(range(count)) - set(owners):
        raise InputError(f"{members.path}: graph {min(missing) + 1} has no vertices")

    labels: list[list[Label]] = [[] for _ in range(count)]
    places = []
    for owner, label in zip(owners, _labels(f"{name}_node_labels.txt", members), strict=True):
        places.append(len(labels[owner]))
        labels[owner].append(label)

    edges: list[list[Edge]] = [[] for _ in range(count)]
    kinds = _labels(f"{name}_edge_labels.txt" if edge_labels else None, arcs)
    for line, (u, v), label in zip(arcs.lines, arcs.rows, kinds, strict=True):
        if owners[u - 1] != owners[v - 1]:
            raise InputError(f"{arcs.path}, line {line}: {u} and {v} are in different graphs")
        edges[owners[u - 1]].append((places[u - 1], places[v - 1], label))

    graphs = [Graph.unchecked(tuple(ls), tuple(es)) for ls, es in zip(labels, edges, strict=True)]
    return graphs, _targets(name, count)


def _whole(cell: str) -> int:
    """An integer, also as `numpy.savetxt` writes one: 1.0e+00."""
    if cell.isdecimal():
        return int(cell)
    if not (number := float(cell)).is_integer():
        raise ValueError(cell)
    return int(number)


class _Table(NamedTuple):
    """The lines of a file that are not blank, as rows of numbers."""

    path: Path
    lines: list[int]
    rows: list[list[Any]]

    @classmethod
    def read(
        cls, path: Path, columns: int | None = None, kind: Callable[[str], float] = _whole
    ) -> "_Table":
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        table = cls(path, [], [])
        for line, content in enumerate(text.split("\n"), 1):
            if not (cells := CELL.findall(content)):
                continue
            try:
                row = [kind(cell) for cell in cells]
            except ValueError:
                wanted = "whole numbers" if kind is _whole else "numbers"
                problem = f"expected {wanted} separated by commas, not {content[:40]!r}"
                raise InputError(f"{path}, line {line}: {problem}") from None
            columns = columns or len(row)
            if len(row) != columns:
                raise InputError(f"{path}, line {line}: {len(row)} values, expected {columns}")
            table.lines.append(line)
            table.rows.append(row)
        if not table.rows:
            raise InputError(f"{path} is empty")
        return table

    def check_range(self, what: str, highest: int) -> None:
        for line, row in zip(self.lines, self.rows, strict=True):
            for number in row:
                if not 1 <= number <= highest:
                    raise InputError(
                        f"{self.path}, line {line}: there is no {what} {number}; numbers start"
                        f" at 1, and the data set has {highest:,} vertices"
                    )

    def check_length(self, count: int, source: str) -> None:
        if len(self.rows) != count:
            raise InputError(f"{self.path} has {len(self.rows):,} rows, but {source} has {count:,}")


def _data_set(folder: Path) -> Path:
    """The path that the names of the data set's files start with."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the one that holds NAME_A.txt")
    names = sorted(file.name.removesuffix("_A.txt") for file in folder.glob("[!.]*_A.txt"))
    if not names:
        raise InputError(f"{folder} holds no TU data set: no file is named NAME_A.txt")
    if len(names) > 1:
        raise InputError(f"{folder} holds several data sets ({', '.join(names)}); separate them")
    return folder / names[0]


def _labels(path: str | None, labelled: _Table) -> list[Label]:
    """A label for each row of `labelled`. Several columns make one label together."""
    if path is None or not Path(path).exists():
        return [UNLABELLED] * len(labelled.rows)
    table = _Table.read(Path(path))
    table.check_length(len(labelled.rows), labelled.path.name)
    return [row[0] if len(row) == 1 else ",".join(map(str, row)) for row in table.rows]


def _targets(name: Path, count: int) -> NDArray[Any] | None:
    for suffix, kind in ("labels", _whole), ("attributes", float):
        if (path := Path(f"{name}_graph_{suffix}.txt")).exists():
            table = _Table.read(path, kind=kind)
            table.check_length(count, "the list of graphs")
            return np.array([row[0] if len(row) == 1 else row for row in table.rows])
    return None

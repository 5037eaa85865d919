"""A state as a graph: a vertex an object, and an edge a true or wanted atom."""

import functools
import itertools
from collections.abc import Collection, Iterable, Mapping

from rrl.graph import Edge, Graph, GraphEdit, Label
from rrl_envs.pddl.facts import Atom, Facts
from rrl_envs.pddl.model import Domain, Problem

# By what the goal wants of an atom (None: nothing) and whether it is true.
_STATUS = {
    (None, True): "",
    (True, True): " achieved",
    (True, False): " wanted",
    (False, True): " unwanted",
}


class Drawing:
    """The graphs of one task's states. They all have the same vertices, so edits chain.

    An atom of one argument is a loop, and one of none is a loop on a last, extra vertex. An atom of
    more than two has an edge for each pair, once the domain's constants have gone into its label.
    """

    def __init__(
        self,
        domain: Domain,
        problem: Problem,
        initial: Facts,
        fluent: Collection[int],
        wanted: Mapping[Atom, bool],
    ) -> None:
        self._predicates, self._constants = list(domain.predicates), list(domain.constants)
        self._fluent, self._wanted, self._world = fluent, wanted, len(problem.objects)
        words = [set(kinds - {"object"}) for kinds in problem.objects.values()]
        untyped = {number for number, kinds in enumerate(words) if not kinds}
        static: list[Edge] = []
        for predicate in range(len(self._predicates)):
            for atom in () if predicate in fluent else initial[predicate].atoms:
                if len(atom) == 2 and atom[1] in untyped:  # a type in all but name
                    words[atom[1]].add(self._predicates[predicate])
                else:
                    static += self._edges(atom, True)
        labels = ["+".join(sorted(kinds)) or "object" for kinds in words]
        labels[: len(self._constants)] = self._constants
        self._labels: tuple[Label, ...] = (*labels, "(world)")
        self._static = tuple(dict.fromkeys(static))
        self._cached_edges = functools.lru_cache(maxsize=1 << 18)(self._edges)

    def graph(self, facts: Facts) -> Graph:
        true = dict.fromkeys(atom for predicate in self._fluent for atom in facts[predicate].atoms)
        false = [atom for atom in self._wanted if atom not in true]
        return Graph.unchecked(self._labels, self._static + self._all_edges(true, false))

    def edit(self, deleted: Collection[Atom], added: Collection[Atom]) -> GraphEdit:
        return GraphEdit((), self._all_edges(deleted, added), self._all_edges(added, deleted))

    def _all_edges(self, true: Iterable[Atom], false: Iterable[Atom]) -> tuple[Edge, ...]:
        edges: list[Edge] = []
        for atom in true:
            edges += self._cached_edges(atom, True)
        for atom in false:
            if atom in self._wanted:
                edges += self._cached_edges(atom, False)
        return tuple(edges)

    def _edges(self, atom: Atom, true: bool) -> list[Edge]:
        status = _STATUS.get((self._wanted.get(atom), true))
        if status is None:
            return []
        name, objects = self._predicates[atom[0]], atom[1:]
        if len(objects) > 2 and min(objects) < (count := len(self._constants)):
            name += f"({','.join(self._constants[n] if n < count else '_' for n in objects)})"
            objects = tuple(n for n in objects if n >= count)
        if len(objects) <= 2:
            ends = objects or (self._world,)
            return [(ends[0], ends[-1], name + status)]
        pairs = itertools.combinations(enumerate(objects, 1), 2)
        return [(u, v, f"{name}[{i},{j}]{status}") for (i, u), (j, v) in pairs]

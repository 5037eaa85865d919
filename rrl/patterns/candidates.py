"""Draws patterns to try, from a grammar that favours short ones and extensions of known ones."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from rrl.arrays import Array
from rrl.patterns import constants
from rrl.patterns.arrays import joined
from rrl.patterns.examples import Examples
from rrl.patterns.language import (
    AGAINST,
    ALONG,
    ANY,
    WALKS,
    Pattern,
    both,
    size,
    subpatterns,
)
from rrl.patterns.program import Program


class Grammar(NamedTuple):
    depth: int  # rounds of extension
    closures: bool


class Candidates:
    """Patterns that differ on the examples: the simplest, and a draw of longer ones.

    Parts of the `known` patterns count as simple, so what has proved useful is built upon.
    """

    def __init__(
        self,
        examples: Examples,
        known: Iterable[Pattern],
        grammar: Grammar,
        rng: np.random.Generator,
    ) -> None:
        self._grammar, total = grammar, len(examples.examples)
        each = max(examples.vertices, 1) / total
        fewest = min(constants.FEWEST_SAMPLED, math.ceil(constants.MOST_VERTICES / each))
        count = max(int(constants.SAMPLE_VERTICES / each), fewest)
        sample = [examples.examples[i].graphs for i in rng.permutation(total)[:count]]
        self._sample = joined(sample, examples.names)
        self._projection: Array = rng.standard_normal(int(self._sample.values.shape[1]))
        self._seen: set[float] = set()
        self.costs = {ANY: constants.ANY_COST}
        self.scales = {ANY: 1.0}  # a typical square of a value other than 0
        self._highest = {ANY: 1.0}

        self._admit(self._atoms())
        atoms = list(self.costs)
        parts = sorted({part for p in known for part in subpatterns(p)}, key=lambda p: (size(p), p))
        self._admit({part: 1 + constants.KNOWN_COST * size(part) for part in parts})
        self.starts = list(self.costs)
        if len(self.starts) > constants.STARTS:
            noisy = np.array(list(self.costs.values())) + rng.gumbel(size=len(self.starts))
            self.starts = [ANY, *(self.starts[i] for i in noisy.argsort()[: constants.STARTS] if i)]
        self._extend(atoms[1:], rng)
        self.ends = list(self.costs)

    def _atoms(self) -> dict[Pattern, float]:
        """Labels and their negations; numbers and their quartiles."""
        sample, costs = self._sample, dict(self.costs)
        costs |= {Pattern("is", name): 1.0 for name in sample.labels + sample.numbers}
        costs |= {
            Pattern("exactly", parts=(Pattern("is", name),)): constants.NEGATION_COST
            for name in sample.labels
        }
        for name, values in zip(sample.numbers, sample.values[len(sample.labels) :], strict=True):
            if values.any():
                for cut in np.quantile(values[values != 0], [0.25, 0.5, 0.75], method="higher"):
                    costs[Pattern("least", "", (Pattern("is", name),), float(cut))] = (
                        constants.THRESHOLD_COST
                    )
        return costs

    def _extend(self, atoms: Sequence[Pattern], rng: np.random.Generator) -> None:
        ways = self._ways(atoms)
        tried = np.zeros((0, len(ways)), bool)
        for _ in range(self._grammar.depth):
            pool = list(self.costs)
            tried = np.vstack([tried, np.zeros((len(pool) - len(tried), len(ways)), bool)])
            costs = np.add.outer(list(self.costs.values()), [cost for cost, _ in ways])
            noisy = np.where(
                tried, np.inf, costs - constants.TEMPERATURE * rng.gumbel(size=costs.shape)
            )
            new = {}
            for i, j in zip(
                *np.divmod(noisy.argsort(None)[: constants.TRIED], len(ways)), strict=True
            ):
                tried[i, j] = True
                if pattern := ways[j][1](pool[i]):
                    new[pattern] = costs[i, j]
            self._admit(new, constants.KEPT)

    def _ways(
        self, atoms: Sequence[Pattern]
    ) -> list[tuple[float, Callable[[Pattern], Pattern | None]]]:
        """Each way to extend a pattern, with what it adds to the cost."""

        def walk(kind: str, step: str) -> Callable[[Pattern], Pattern | None]:
            return lambda x: Pattern(kind, step, (x,))

        def compared(kind: str, number: float) -> Callable[[Pattern], Pattern | None]:
            def extended(x: Pattern) -> Pattern | None:
                counts = x.kind in ("step", "is") and self._highest[x] > 1
                return Pattern(kind, "", (x,), number) if counts or not number else None

            return extended

        def meeting(atom: Pattern) -> Callable[[Pattern], Pattern | None]:
            return lambda x: both(x, atom)

        steps = [way + name for name in self._sample.relations for way in (ALONG, AGAINST)]
        walks = dict.fromkeys(WALKS if self._grammar.closures else (), constants.CLOSURE_COST)
        walks["step"] = constants.STEP_COST
        comparisons = [("exactly", k) for k in range(4)] + [("least", k) for k in range(1, 5)]
        return [
            *((cost, walk(kind, step)) for kind, cost in walks.items() for step in steps),
            *(
                (constants.COMPARISON_COST, compared(kind, float(number)))
                for kind, number in comparisons
            ),
            *((self.costs[atom] + constants.FACTOR_COST, meeting(atom)) for atom in atoms),
        ]

    def _admit(self, costs: dict[Pattern, float], most: int | None = None) -> None:
        """Keep the first `most` that are no multiple of another; of equals, the cheapest."""
        patterns, count = list(costs), constants.AT_ONCE // (len(self._projection) + 1) + 1
        parts = [self._measured(patterns[i : i + count]) for i in range(0, len(patterns), count)]
        prints, scales, highest = np.hstack([np.zeros((3, 0)), *parts]).tolist()
        equals: dict[float, list[int]] = {}
        for i, mark in enumerate(prints):
            if mark and mark not in self._seen:
                equals.setdefault(mark, []).append(i)
        for mark in list(equals)[:most]:
            i = min(equals[mark], key=lambda i: costs[patterns[i]])
            self._seen.add(mark)
            self.costs[patterns[i]] = costs[patterns[i]]
            self.scales[patterns[i]] = scales[i]
            self._highest[patterns[i]] = highest[i]

    def _measured(self, patterns: Sequence[Pattern]) -> Array:
        """Rows of a number that only multiples share, the typical square, and the highest value."""
        program = Program(patterns)
        values = program(self._sample)[program.rows].astype(np.float64)
        values[~np.isfinite(values).all(axis=1)] = 0  # a pattern that overflows is not admitted
        squares = values * values
        norms = np.maximum(squares.sum(axis=1), 1e-300)
        prints = ((values @ self._projection) ** 2 / norms).round(7)
        scales = np.einsum("ij,ij->i", squares, squares) / norms
        return np.array([prints, scales, values.max(axis=1, initial=0)])

"""Which arithmetic makes sense in some graphs, whatever their size and their numbers' unit."""

import functools
import itertools
from collections.abc import Callable, Mapping

import numpy as np

from rrl.graph import ARGUMENT, ActionGraphs
from rrl.patterns import constants
from rrl.patterns.language import AGAINST, ALONG, STEPS, Pattern, both, degree, subpatterns

Change = Callable[[Pattern], Pattern | None]  # None where it does not apply
Way = tuple[float, Change]  # to extend a pattern, after what that adds to its cost


class Arithmetic:
    def __init__(self, sample: ActionGraphs) -> None:
        self._sample = sample
        self._kinds = functools.cache(self._useful)

    def degree(self, pattern: Pattern) -> int:
        return degree(pattern, self._sample.numbers)

    def of_arguments(self) -> list[Pattern]:
        """The labels and numbers of an action's arguments, as its own vertex sees them."""
        steps = [ALONG + name for name in self._sample.relations if ARGUMENT in name]
        names = [n for n in self._sample.labels + self._sample.numbers if ARGUMENT not in n]
        return [Pattern("step", step, (Pattern("is", name),)) for step in steps for name in names]

    def ways(
        self, costs: Mapping[Pattern, float], highest: Mapping[Pattern, float], closures: bool
    ) -> list[Way]:
        """These extend only what is more than a yes or no, and subtract only like from like."""

        def unary(kind: str, step: str = "") -> Change:
            def extended(x: Pattern) -> Pattern | None:
                graded = kind == "chain" or highest[x] > 1 or self.degree(x)
                return Pattern(kind, step, (x,)) if graded else None

            return extended

        def weighed(kind: str, step: str) -> Change:
            return lambda x: None if self.degree(x) else Pattern(kind, step, (x,), 1.0)

        def over(y: Pattern, order: int) -> Change:
            return lambda x: Pattern("over", "", (x, y)[::order]) if self.degree(x) == 1 else None

        sample = self._sample
        steps = [way + name for name in sample.relations for way in (ALONG, AGAINST)]
        facts = [name for name in sample.numbers if f"{name}/2" in sample.relations]
        amounts = sorted((x for x in costs if self.degree(x) == 1), key=costs.__getitem__)
        ways = [
            (constants.ARITHMETIC_COST, unary(kind, step))
            for step in steps
            for kind in self._kinds(step)
            if closures or kind in STEPS
        ]
        ways.append((constants.RELATIVE_COST, unary("relative")))
        ways += [
            (constants.STEP_COST, weighed(kind, way + fact))
            for kind, way, fact in itertools.product(STEPS, (ALONG, AGAINST), facts)
        ]
        subtracted = itertools.product(amounts[: constants.AMOUNTS], (1, -1))
        return ways + [(costs[y], over(y, order)) for y, order in subtracted]

    def varied(self, pattern: Pattern, place: int, change: Change) -> Pattern:
        """With a change to the part at this place among its `subpatterns`, if that keeps sense."""
        parts = list(pattern.parts)
        for i, part in enumerate(parts):
            if place < (count := len(list(subpatterns(part)))):
                parts[i] = self.varied(part, place, change)
                compares = pattern.kind in ("over", "least", "exactly")
                if compares and self.degree(parts[i]) != self.degree(part):
                    return pattern
                return both(*parts) if pattern.kind == "and" else pattern._replace(parts=(*parts,))
            place -= count
        return change(pattern) or pattern

    def grows(self, pattern: Pattern) -> bool:
        """Whether it is a sum that a larger world makes larger."""
        kind, name, parts, number = pattern
        if kind in ("least", "exactly", "relative"):
            return False
        many = kind == "step" and (number or "max" in self._kinds(name))
        return bool(many) or kind in ("chain", "run") or any(map(self.grows, parts))

    def is_sound(self, pattern: Pattern) -> bool:
        """Whether it multiplies no two that grow.

        Their product would grow with the square of the size, and a weight that is harmless in
        training would then outweigh the rest.
        """
        products = (part for part in subpatterns(pattern) if part.kind == "and")
        return not any(all(map(self.grows, product.parts)) for product in products)

    def _useful(self, step: str) -> tuple[str, ...]:
        """The kinds that can differ from a plain step: it must branch, or lead to another."""
        edges, relations = self._sample.edges, self._sample.relations
        own = edges[edges[:, 2] == (relations.index(step[1:]) if step[1:] in relations else -1), :2]
        sources, targets = own.T if step[0] == ALONG else own.T[::-1]
        branches = len(np.unique(sources)) < len(sources)
        return ("max", "min") * branches + ("chain",) * bool(np.isin(targets, sources).any())

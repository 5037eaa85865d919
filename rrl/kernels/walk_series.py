"""The weights λₙ of the walk kernel's power series, and where the series may be cut.

Let E be a product graph's adjacency matrix and m the largest entry of λₙ·Eⁿ·1. Both series have
λₙ₊ⱼ ≤ λₙ·λⱼ, so the terms from n on add up to at most m times the whole sum. A cut where m falls
below TOLERANCE therefore bounds the relative error of that very pair of graphs.
"""

import math
from typing import NamedTuple

from rrl.errors import NumericalError

TOLERANCE = 1e-13
GEOMETRIC_STEPS = 150  # a geometric series that needs more is summed by a linear solve


class Series(NamedTuple):
    name: str  # "exp" or "geometric", as the user wrote it
    weight: float
    max_length: int | None

    def ratio(self, length: int) -> float:
        """λₙ / λₙ₋₁ for n = `length`."""
        if self.max_length is not None and length > self.max_length:
            return 0.0
        return self.weight / length if self.name == "exp" else self.weight

    def is_summed(self, largest: float) -> bool:
        """Whether the series may end at a term with this largest entry."""
        self.check_finite(largest)
        return largest < TOLERANCE

    def needs_solving(self, length: int, largest: float) -> bool:
        """Whether this is an endless geometric series that converges slowly or not at all."""
        endless = self.name == "geometric" and self.max_length is None
        return endless and (length > GEOMETRIC_STEPS or largest > 1e100)

    def check_finite(self, value: float) -> None:
        if not math.isfinite(value):
            raise NumericalError(
                f"the walk kernel overflows at {self.name}={self.weight:g}; lower {self.name}"
            )

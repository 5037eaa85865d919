"""A policy: features, with a Gaussian over their weights."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from rrl.arrays import Array
from rrl.graph import ActionGraphs
from rrl.jit import jit
from rrl.patterns.language import Feature, Pattern, pattern_from
from rrl.patterns.program import FeatureProgram


class Policy:
    """`covariance` is that of the weights, from the noise in all the steps that led to them."""

    def __init__(self, features: Sequence[Feature], weights: Array, covariance: Array) -> None:
        self.features, self.weights, self.covariance = list(features), weights, covariance
        self.program = FeatureProgram(features)

    def scores(self, graphs: ActionGraphs) -> Array:
        return self.program.scores(graphs, self.weights)

    @property
    def patterns(self) -> list[Pattern]:
        return [feature.pattern for feature in self.features]

    @classmethod
    def uniform(cls) -> Self:
        return cls([], np.zeros(0), np.zeros((0, 0)))

    @classmethod
    def mean(cls, policies: Sequence["Policy"]) -> Self:
        """Successive policies share most of their noise, so it is not taken to average out."""
        columns = {f: None for policy in policies for f in policy.features}
        numbers = {feature: j for j, feature in enumerate(columns)}
        weights, covariance = np.zeros(len(numbers)), np.zeros((len(numbers), len(numbers)))
        for policy in policies:
            own = np.array([numbers[feature] for feature in policy.features], np.intp)
            weights[own] += policy.weights / len(policies)
            covariance[np.ix_(own, own)] += policy.covariance / len(policies)
        return cls(list(numbers), weights, covariance)

    def get_state(self) -> dict[str, Any]:
        return {"features": self.features, "weights": self.weights, "covariance": self.covariance}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        features = [Feature(role, pattern_from(data)) for role, data in state["features"]]
        return cls(features, state["weights"], state["covariance"])


@jit
def damped(rows: Array, spans: Array) -> Array:
    """Features of a state's actions, each scaled down if it varies by more than its span."""
    rows = rows.copy()
    for j, span in enumerate(spans):
        spread = rows[:, j].max() - rows[:, j].min()
        if spread > span:
            rows[:, j] *= span / spread
    return rows

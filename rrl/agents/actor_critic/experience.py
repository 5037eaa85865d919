"""What the agent keeps of its episodes."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from rrl.arrays import Array
from rrl.graph import ActionGraphs
from rrl.patterns.arrays import pack, unpack
from rrl.patterns.examples import Example

KEPT = 700  # probes of earlier batches


class Step(NamedTuple):
    """A state that was met. Only a step that the policy `played` has a reward and a successor."""

    state: ActionGraphs
    contrast: Example | None = None  # an unbiased estimate of φ(s, a) − E φ(s, ·); None for 0
    played: bool = False
    reward: float = 0.0
    discount: float = 0.0  # of the next step's value
    trace: float = 0.0  # the share of that value which comes from the rewards that followed


@dataclasses.dataclass
class Batch:
    steps: list[Step] = dataclasses.field(default_factory=list)
    # Chosen actions against random ones. They show what a feature does where the policy is sure.
    probes: list[Example] = dataclasses.field(default_factory=list)
    episodes: int = 0
    entropy: float = 0.0  # summed over the played steps

    def numbers(self) -> Array:
        """Rows of `played`, `reward`, `discount` and `trace`."""
        return np.array([step[2:] for step in self.steps], np.float64).reshape(-1, 4).T.copy()

    def get_state(self) -> dict[str, Any]:
        return {
            "states": pack([step.state for step in self.steps]),
            "contrasts": pack_examples([step.contrast for step in self.steps if step.contrast]),
            "contrasted": np.array([step.contrast is not None for step in self.steps], bool),
            "numbers": self.numbers(),
            "probes": pack_examples(self.probes),
            "episodes": self.episodes,
            "entropy": self.entropy,
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        contrasts = iter(unpack_examples(state["contrasts"]))
        columns = unpack(state["states"]), state["contrasted"], state["numbers"].T.tolist()
        steps = [
            Step(graph, next(contrasts) if contrasted else None, bool(played), *numbers)
            for graph, contrasted, (played, *numbers) in zip(*columns, strict=True)
        ]
        return cls(steps, unpack_examples(state["probes"]), state["episodes"], state["entropy"])


def renewed(
    kept: Sequence[Example], new: Sequence[Example], batches: int, rng: np.random.Generator
) -> list[Example]:
    """A sample of the probes of all batches so far. The newest has at least a twentieth."""
    count = min(len(new), KEPT // min(batches, 20))
    stay, come = rng.permutation(len(kept))[: KEPT - count], rng.permutation(len(new))[:count]
    return [kept[i] for i in stay] + [new[i] for i in come]


def pack_examples(examples: Sequence[Example]) -> dict[str, Any]:
    return {
        "graphs": pack([example.graphs for example in examples]),
        "weights": np.concatenate([np.zeros(0), *(example.weights for example in examples)]),
        "lengths": np.array([len(example.weights) for example in examples], np.int64),
    }


def unpack_examples(state: Mapping[str, Any]) -> list[Example]:
    weights = np.split(state["weights"], state["lengths"].cumsum())
    return list(map(Example, unpack(state["graphs"]), weights))

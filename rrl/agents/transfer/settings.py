"""The transfer agent's settings."""

from dataclasses import dataclass

from rrl.errors import InputError
from rrl.settings import Settings, setting


@dataclass(frozen=True)
class TransferSettings(Settings):
    """The first four switch the parts of the method, for ablations."""

    successors: bool = setting(True, "Score the state after a move, not the state and the move.")
    features: str = setting(
        "collapsed",
        "Walk patterns with repeated steps collapsed, plain walks, or Weisfeiler-Lehman colours.",
        choices=("collapsed", "walks", "colours"),
    )
    replay: bool = setting(
        True, "Recompute every target from the transitions seen, instead of keeping old targets."
    )
    relevance: bool = setting(True, "Learn a prior variance for each feature, not one for all.")
    epsilon: float = setting(0.5, "Share of random moves in training.", low=0, high=1)
    likelihood: str = setting(
        "steps",
        "Regress on steps to go, or learn which moves to prefer by searching a list of tasks.",
        choices=("steps", "preferences"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.likelihood == "preferences":
            fixed = {"features": "colours", "successors": True, "replay": True, "relevance": True}
            for name, value in (fixed | {"epsilon": 0.0}).items():
                if getattr(self, name) != value:
                    raise InputError(f"preferences need transfer.{name} to be {str(value).lower()}")

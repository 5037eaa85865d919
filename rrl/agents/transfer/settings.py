"""The transfer agent's settings."""

from dataclasses import dataclass

from rrl.settings import Settings, setting


@dataclass(frozen=True)
class TransferSettings(Settings):
    """The first four switch the parts of the method, for ablations."""

    successors: bool = setting(True, "Score the state after a move, not the state and the move.")
    features: str = setting(
        "collapsed",
        "Walk patterns with repeated steps collapsed, or plain walks.",
        choices=("collapsed", "walks"),
    )
    replay: bool = setting(
        True, "Recompute every target from the transitions seen, instead of keeping old targets."
    )
    relevance: bool = setting(True, "Learn a prior variance for each feature, not one for all.")
    epsilon: float = setting(0.5, "Share of random moves in training.", low=0, high=1)

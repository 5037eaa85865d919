"""`--agent transfer` is one of two agents whose policies carry over to larger worlds."""

from rrl.agents.transfer.settings import TransferSettings
from rrl.agents.transfer.steps_to_go import StepsToGoAgent
from rrl.agents.transfer.successors import LookaheadAgent

__all__ = ["TransferAgent", "TransferSettings"]


def TransferAgent(settings: TransferSettings | None = None, seed: int = 0) -> LookaheadAgent:
    """The agent that `settings.likelihood` names."""
    if settings is None or settings.likelihood == "steps":
        return StepsToGoAgent(settings or TransferSettings(), seed)
    from rrl.agents.transfer.preferences.agent import PreferenceAgent  # it loads numba

    return PreferenceAgent(settings, seed)

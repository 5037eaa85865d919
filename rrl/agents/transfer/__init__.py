"""An agent whose policy carries over from small worlds to large ones."""

from rrl.agents.transfer.agent import TransferAgent
from rrl.agents.transfer.settings import TransferSettings

__all__ = ["TransferAgent", "TransferSettings"]

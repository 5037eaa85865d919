"""The blocks world (book 5.7.3)."""

from rrl_envs.blocks.env import BlocksWorld

__all__ = ["BlocksWorld"]

"""An RDDL instance compiled to play many states at once. Importing it loads numba."""

from rrl_envs.rddl.batches.simulator import compiled

__all__ = ["compiled"]

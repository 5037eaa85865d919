"""Reinforcement learning for worlds of objects and relations."""

from rrl.checker import check_env
from rrl.errors import InputError, NumericalError
from rrl.graph import Graph, GraphEdit
from rrl.runs.config import Config
from rrl.runs.run import Run, load
from rrl.runs.training import fit, resume

__all__ = [
    "Config",
    "Graph",
    "GraphEdit",
    "InputError",
    "NumericalError",
    "Run",
    "check_env",
    "fit",
    "load",
    "resume",
]

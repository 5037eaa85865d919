"""Kernels on graphs and other structured data."""

from rrl.kernels.base import Kernel
from rrl.kernels.matching import Matching
from rrl.kernels.modifiers import Gaussian, Normalized
from rrl.kernels.walk import WalkKernel

__all__ = ["Gaussian", "Kernel", "Matching", "Normalized", "WalkKernel"]

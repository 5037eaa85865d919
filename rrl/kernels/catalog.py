"""The kernels that an agent can use as its covariance, by the names that configs give them."""

from collections.abc import Mapping
from typing import Any

from rrl.errors import unknown
from rrl.kernels.base import Kernel
from rrl.kernels.modifiers import Gaussian
from rrl.kernels.walk import WalkKernel

NAMES = ("walk",)


def covariance(name: str, exp: float, rbf: float, options: Mapping[str, Any]) -> Kernel:
    """The named kernel under the Gaussian modifier (book 5.7.3.2)."""
    if name not in NAMES:
        raise unknown("kernel", name, NAMES)
    return Gaussian(WalkKernel(exp=exp, **options), rbf=rbf)

"""The warning about states of which a regressor knows nothing."""

import logging

from rrl.arrays import Array
from rrl.graph import Graph
from rrl.regressors.base import Regressor
from rrl.regressors.retargetable import Retargetable

logger = logging.getLogger(__name__)

STREAK = 30  # a half-trained agent meets a few far states in any evaluation


class FarStates:
    """Warns once: at a far state that a caller asks about, or at a streak of them in play."""

    def __init__(self) -> None:
        self._streak, self._warned = 0, False

    def note(self, regressor: Regressor, graphs: list[Graph], values: Array) -> None:
        if not self._warned and isinstance(regressor, Retargetable):
            self._streak = self._streak + 1 if regressor.is_far(graphs, values) else 0
            self.warn(STREAK)

    def warn(self, streak: int = 1) -> None:
        if self._streak >= streak and not self._warned:
            self._warned = True
            logger.warning(
                "A state is far from all the data, so its values are the prior's and the policy may"
                " be random. Train on worlds more like it, or with a lower rbf, or with"
                " --kernel-options.normalize true --kernel-options.max-length 2."
            )

"""A slow simulator. Workers import it by name, which they cannot do with a job's own script."""

import time
from typing import Any

import gymnasium
from optimisation_worlds import PowerGrid

STEP_SECONDS = 0.002


class SlowGrid(gymnasium.Wrapper):
    """Each step first keeps the processor busy."""

    def __init__(self) -> None:
        super().__init__(gymnasium.wrappers.TimeLimit(PowerGrid(), 20))

    def step(self, action: int) -> Any:
        end = time.process_time() + STEP_SECONDS
        while time.process_time() < end:
            pass
        return super().step(action)

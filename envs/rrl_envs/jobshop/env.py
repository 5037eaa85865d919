"""The job shop as an array world."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rrl.arrays import Array
from rrl.batches import Flags, Positions
from rrl.worlds.array_simulator import ArrayFacts, ArrayState, Random
from rrl.worlds.array_world import ArrayWorld
from rrl_envs.jobshop.reader import files_at, read_shop
from rrl_envs.jobshop.shop import Numbers, Shop, Size, bounds_of, random_shop
from rrl_envs.tasks import chosen_task
from rrl_envs.versions import version_of

VERSION = 1  # of the facts' names and meanings, on which stored policies depend
# Shares of the mean duration. Times that differ only by rounding are equal, whatever their unit.
SLACK, GRAIN = 1e-9, 2.0**-16


class JobShop(ArrayWorld[Shop]):
    """A state has three parts: each job's next operation, and when jobs and machines are free."""

    action = ("start", "operation")

    def __init__(
        self,
        jobs: Size = (6, 20),
        machines: Size = (5, 10),
        problems: str | Path | Sequence[str | Path] = (),
    ) -> None:
        """Random shops of these sizes, or else those in the files and folders of `problems`."""
        self._sizes = bounds_of("jobs", jobs), bounds_of("machines", machines)
        places = [problems] if isinstance(problems, str | Path) else problems
        self._shops = [read_shop(path).shop for path in files_at(map(Path, places))]
        if self._shops:
            self.task_sizes = [len(shop.job) for shop in self._shops]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        self._options = options
        return super().reset(seed=seed)

    def draw(self, rng: np.random.Generator) -> Shop:
        if self._shops:
            return self._shops[chosen_task(self._options, len(self._shops), rng)]
        jobs, machines = (int(rng.integers(low, high + 1)) for low, high in self._sizes)
        return random_shop(jobs, machines, rng)

    def initial(self, shop: Shop) -> Array:
        return np.concatenate([shop.firsts, np.zeros(len(shop.stops) + shop.machines)])

    def task_facts(self, shop: Shop) -> ArrayFacts:
        followed = np.flatnonzero(np.diff(shop.job) == 0)
        return {
            ("next", "operation", "operation"): (followed, followed + 1),
            ("on", "operation", "machine"): (np.arange(len(shop.job)), shop.machine),
        }

    def state_facts(self, shop: Shop, states: Array) -> ArrayFacts:
        """Times are in mean durations, from the soonest start on offer. What is done shows none."""
        jobs, each = len(shop.stops), np.arange(len(shop.job), dtype=np.int32)[:, None]
        _, starts, offered = _conflict(shop, states)
        now = np.where(offered, starts, np.inf).min(axis=0)
        busy = np.rint(np.maximum(states[jobs:] - now, 0) / (shop.unit * GRAIN)) * GRAIN
        ahead = each - states[:jobs].astype(np.int32).take(shop.job, axis=0)
        ready, durations = ahead == 0, (shop.duration / shop.unit).astype(np.float32)
        return {
            ("ready", "operation"): ready,
            ("duration", "operation"): (ahead >= 0) * durations[:, None],
            ("job_free_in", "operation"): ready
            * busy[:jobs].astype(np.float32).take(shop.job, axis=0),
            ("free_in", "machine"): busy[jobs:],
        }

    def legal(self, shop: Shop, states: Array) -> Flags:
        heads, _, offered = _conflict(shop, states)
        legal = np.zeros((len(shop.job), states.shape[1]), bool)
        legal[heads, np.arange(states.shape[1])] = offered
        return legal

    def advance(
        self, shop: Shop, states: Array, actions: Positions, random: Random
    ) -> tuple[Array, Array, Flags]:
        """The operation starts as soon as it can. The one reward is minus the makespan."""
        jobs, lanes = len(shop.stops), np.arange(len(actions))
        job, machine = shop.job[actions], 2 * jobs + shop.machine[actions]
        start = np.maximum(states[jobs + job, lanes], states[machine, lanes])
        states[job, lanes] = actions + 1
        states[jobs + job, lanes] = states[machine, lanes] = start + shop.duration[actions]
        ended = states[:jobs].sum(axis=0) == shop.stops.sum()
        return states, -states[jobs:].max(axis=0) * ended, ended

    def guide(self, state: ArrayState, rng: np.random.Generator) -> int:
        """Of the operations that can start soonest, that of the job with the most work left."""
        shop = state.task
        heads, starts, offered = _conflict(shop, state.lane)
        work = (done := shop.duration.cumsum())[shop.stops - 1, None] - (done - shop.duration)[
            heads
        ]
        return int(heads[np.lexsort([-work, starts, ~offered], axis=0)[0, 0], 0])

    def saved(self) -> dict[str, object]:
        return {"jobshop_encoding": VERSION}

    def restore(self, saved: Mapping[str, object]) -> None:
        version_of(saved, "JobShop", VERSION)


def _conflict(shop: Shop, states: Array) -> tuple[Numbers, Array, Flags]:
    """Each job's next operation, when that can start, and whether it is on offer.

    The operation that could end first names a machine. On offer are those that could start there
    before that end. Some such choices lead to an optimal schedule (Giffler and Thompson 1960).
    """
    jobs, lanes, stops = len(shop.stops), np.arange(states.shape[1]), shop.stops[:, None]
    heads = np.minimum(states[:jobs].astype(np.intp), stops - 1)
    machines, left = shop.machine.take(heads), states[:jobs] < stops
    starts = np.maximum(
        states[jobs : 2 * jobs], states[2 * jobs :].take(machines * len(lanes) + lanes)
    )
    ends, slack = np.where(left, starts + shop.duration.take(heads), np.inf), SLACK * shop.unit
    first = (ends <= (soonest := ends.min(axis=0)) + slack).argmax(axis=0)
    offered = (machines == machines[first, lanes]) & (starts < soonest - slack)
    offered[first, lanes] = True
    return heads, starts, offered & left

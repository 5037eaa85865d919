"""A run in memory: its config, its agent and its progress."""

import dataclasses
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np

from rrl.agents.base import Agent
from rrl.errors import InputError
from rrl.protocols import Action
from rrl.runs import model_file
from rrl.runs.build import make_agent
from rrl.runs.config import Config

MODEL = "model.npz"

Row: TypeAlias = dict[str, Any]


@dataclasses.dataclass(repr=False, eq=False)
class Run:
    """A trained agent, with its `config` and its learning `curve`, one dict an evaluation."""

    config: Config
    agent: Agent
    curve: list[Row] = dataclasses.field(default_factory=list)
    episode: int = 0
    steps: int = 0
    seconds: float = 0.0  # spent in training
    elapsed: float = 0.0  # evaluation included
    environment: dict[str, Any] = dataclasses.field(default_factory=dict)  # from `env.saved()`

    def act(self, env: Any, rng: np.random.Generator | None = None) -> Action:
        """The greedy action in the environment's current state, with ties broken at random."""
        return self.agent.act(env, rng)

    def q_values(self, env: Any) -> dict[Action, float]:
        """The value of every legal action in the environment's current state."""
        return self.agent.q_values(env)

    def get_state(self) -> dict[str, Any]:
        return vars(self) | {"config": self.config.to_table(), "agent": self.agent.get_state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        config = Config(**state["config"])
        agent = make_agent(config)
        agent.set_state(state["agent"])
        state.update(config=config, agent=agent)
        return cls(**state)

    def __repr__(self) -> str:
        return f"<Run: {self.config.agent} on {self.config.env.id}, {self.episode} episodes>"


def load(folder: str | Path) -> Run:
    """The run in a run folder or model file. This reads data only, and imports nothing it names."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / MODEL
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {MODEL}")
    state = model_file.read(path)
    try:
        return Run.from_state(state)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} does not hold a valid run: {error}") from error

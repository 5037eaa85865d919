"""The Q-learning agents that a config describes."""

import functools
from typing import Any

import numpy as np

from rrl.agents.q import exploration
from rrl.agents.q.fresh.agent import FreshAgent
from rrl.agents.q.fresh.gaussian import FreshGPAgent, ThompsonAgent
from rrl.agents.q.learning import QAgent
from rrl.arrays import Array
from rrl.kernels.base import Kernel
from rrl.kernels.catalog import covariance
from rrl.regressors import GaussianProcess, Regressor
from rrl.regressors.gaussian_process.evidence import TunedGaussianProcess
from rrl.regressors.table import Table
from rrl.runs.config import Config


def book_agent(config: Config, regressor: Regressor) -> QAgent:
    return QAgent(regressor, config.gamma, _rule(config), seed=config.seed)


def tabular_agent(config: Config) -> QAgent:
    kind = FreshAgent if config.gp.targets == "fresh" else QAgent
    return kind(Table(), config.gamma, _rule(config), seed=config.seed)


def gp_agent(config: Config, kernel: Kernel | None = None) -> QAgent:
    gp, rule = _gaussian_process(config, kernel), _rule(config)

    def choose(values: Array, rng: np.random.Generator) -> int:
        return rule(values / gp.prior_scale, rng)

    fresh = ThompsonAgent if config.exploration == "thompson" else FreshGPAgent
    kind = fresh if config.gp.targets == "fresh" else QAgent
    optimism = config.ucb if config.exploration == "ucb" else 0.0
    return kind(gp, config.gamma, choose, optimism, config.seed)


def _rule(config: Config) -> exploration.Rule:
    if config.exploration == "boltzmann":
        return functools.partial(exploration.boltzmann, temperature=config.temperature)
    if config.exploration == "epsilon":
        return functools.partial(exploration.epsilon_greedy, epsilon=config.epsilon)
    return exploration.greedy  # on values to which the agent has added its uncertainty


def _covariance(config: Config, kernel: Kernel | None, exp: float, rbf: float) -> Kernel:
    return kernel or covariance(config.kernel, exp, rbf, config.kernel_options)


def _gaussian_process(config: Config, kernel: Kernel | None) -> GaussianProcess:
    family = functools.partial(_covariance, config, kernel)
    options: dict[str, Any] = {
        "min_std": config.gp.min_std,
        "budget": config.gp.budget,
        "drop": "variance" if config.gp.targets == "fresh" else "mean",
        "standardize": config.gp.standardize,
    }
    if config.gp.tune:
        start = {"exp": config.exp, "rbf": config.rbf, "noise": config.noise}
        return TunedGaussianProcess(family, start, **options)
    return GaussianProcess(family(config.exp, config.rbf), config.noise, **options)

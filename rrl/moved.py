"""Modules that have moved since a release. Each still imports under its old name."""

import importlib
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

# A package brings its modules along.
MOVED = {
    "rrl.agents.actor_critic.moves": "rrl.patterns.moves",
    "rrl.agents.actor_critic.policy": "rrl.patterns.policy",
    "rrl.agents.exploration": "rrl.agents.q.exploration",
    "rrl.agents.far": "rrl.agents.q.learning",
    "rrl.agents.fresh": "rrl.agents.q.fresh",
    "rrl.agents.lookahead": "rrl.agents.transfer.successors",
    "rrl.agents.memory": "rrl.agents.transfer.memory",
    "rrl.agents.preferences": "rrl.agents.transfer.preferences",
    "rrl.agents.q_learning": "rrl.agents.q.learning",
    "rrl.agents.settings": "rrl.agents.transfer.settings",
    "rrl.agents.steps_to_go": "rrl.agents.transfer.steps_to_go",
    "rrl.agents.transfer.searchable": "rrl.protocols",
    "rrl.checker": "rrl.worlds.checker",
    "rrl.explanations.words": "rrl.words",
    "rrl.facts": "rrl.worlds.facts",
    "rrl.features.patterns": "rrl.patterns",
    "rrl.kernels.collapsed_walks": "rrl.features.collapsed_walks",
    "rrl.kernels.undirected": "rrl.kernels.base",
    "rrl.kernels.walk.batches": "rrl.kernels.walk.explicit",
    "rrl.kernels.walk_counts": "rrl.kernels.walk.counts",
    "rrl.kernels.walk_series": "rrl.kernels.walk.series",
    "rrl.presets.task_files": "rrl.tasks.files",
    "rrl.regressors.cholesky": "rrl.regressors.gaussian_process.cholesky",
    "rrl.regressors.evidence": "rrl.regressors.gaussian_process.evidence",
    "rrl.regressors.inverse": "rrl.regressors.gaussian_process.inverse",
    "rrl.regressors.repeats": "rrl.regressors.gaussian_process.repeats",
    "rrl.regressors.solver": "rrl.regressors.gaussian_process.solver",
    "rrl.runs.contract": "rrl.worlds.contract",
    "rrl.runs.grid": "rrl.sweeps.grid",
    "rrl.runs.groups": "rrl.plots.groups",
    "rrl.runs.model_file": "rrl.model_file",
    "rrl.runs.parallel": "rrl.parallel",
    "rrl.runs.q_agents": "rrl.runs.build",
    "rrl.runs.sweeping": "rrl.sweeps.sweeping",
    "rrl.wrappers": "rrl.worlds.wrappers",
    "rrl_envs.blocks.world": "rrl_envs.blocks.state",
}


def new_name(name: str) -> str | None:
    package, _, module = name.rpartition(".")
    return f"{MOVED[package]}.{module}" if package in MOVED else MOVED.get(name)


class _Aliases(MetaPathFinder, Loader):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        new = new_name(name)
        return None if new is None else ModuleSpec(name, self, loader_state=new)

    def exec_module(self, module: ModuleType) -> None:
        """An import gives what `sys.modules` holds afterwards: here, the moved module itself."""
        assert module.__spec__
        sys.modules[module.__name__] = importlib.import_module(module.__spec__.loader_state)


def keep_old_names() -> None:
    sys.meta_path.insert(0, _Aliases())
    for old, new in MOVED.items():
        if new in sys.modules:  # so that `rrl.wrappers` needs no more than `import rrl`
            importlib.import_module(old)

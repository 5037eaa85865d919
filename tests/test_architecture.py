"""The rules of docs/architecture.md that can be read off the source."""

import ast
from pathlib import Path

import networkx as nx

from rrl.moved import new_name

ROOT = Path(__file__).parent.parent
SOURCES = {
    ".".join(path.relative_to(base).with_suffix("").parts).removesuffix(".__init__"): path
    for base, package in ((ROOT, "rrl"), (ROOT / "envs", "rrl_envs"))
    for path in (base / package).rglob("*.py")
}


def imported(name):
    for node in ast.walk(ast.parse(SOURCES[name].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            members = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (member if member in SOURCES else node.module for member in members)


IMPORTS = nx.DiGraph((name, used) for name in SOURCES for used in imported(name) if used in SOURCES)


def test_no_import_cycles():
    assert list(nx.simple_cycles(IMPORTS)) == []


def test_environments_use_only_the_smallest_modules():
    used = {b for a, b in IMPORTS.edges if a.startswith("rrl_envs") and b.startswith("rrl.")}
    allowed = {"rrl.graph", "rrl.circuit", "rrl.protocols", "rrl.errors", "rrl.jit", "rrl.limits"}
    allowed |= {"rrl.arrays", "rrl.batches", "rrl.worlds.array_world", "rrl.worlds.array_simulator"}
    assert {"rrl.graph"} <= used <= allowed


def package(name):
    return ".".join(name.split(".")[:2])


def uses(user, used):
    """The modules of one package that import from another."""
    return {a for a, b in IMPORTS.edges if (package(a), package(b)) == (user, used)}


def test_data_flows_one_way():
    layers = ["features kernels", "worlds", "regressors", "patterns", "planning", "agents"]
    layers += ["explanations presets tasks", "runs", "sweeps", "cli"]
    level = {f"rrl.{name}": i for i, layer in enumerate(layers) for name in layer.split()}
    edges = [(a, b) for a, b in IMPORTS.edges if package(a) in level]
    assert [(a, b) for a, b in edges if level.get(package(b), -1) > level[package(a)]] == []
    learners = [name for name in SOURCES if level.get(package(name), 99) <= level["rrl.agents"]]
    assert [name for name in learners if "rrl_envs" in SOURCES[name].read_text("utf-8")] == []


def test_only_a_run_and_its_sweep_draw():
    users = {package(a) for a, b in IMPORTS.edges if package(b) == "rrl.plots"}
    assert not users & {"rrl.agents", "rrl.patterns", "rrl.worlds", "rrl.presets", "rrl.tasks"}
    assert uses("rrl.runs", "rrl.plots") == {"rrl.runs.run"}


def test_presets_hold_only_defaults_and_complete_a_config_in_one_place():
    used = {b for a, b in IMPORTS.edges if package(a) == "rrl.presets" != package(b)}
    assert {name for name in used if not name.endswith("settings")} <= {"rrl.errors", "rrl.tables"}
    assert uses("rrl.tasks", "rrl.presets") == set()
    callers = [n for n in SOURCES if "presets.completed(" in SOURCES[n].read_text("utf-8")]
    assert callers == ["rrl.runs.config"]


def test_only_tasks_import_the_built_in_environments():
    users = {package(a) for a, b in IMPORTS.edges if b.startswith("rrl_envs")}
    assert {name for name in users if name.startswith("rrl.")} == {"rrl.tasks"}


def test_no_module_imports_another_by_a_former_name():
    assert [(a, b) for a in SOURCES for b in imported(a) if new_name(b)] == []

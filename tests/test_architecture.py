"""The rules of docs/architecture.md that can be read off the source."""

import ast
import re
from pathlib import Path

import networkx as nx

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
    allowed |= {"rrl.arrays", "rrl.batches"}
    assert {"rrl.graph"} <= used <= allowed


def test_data_flows_one_way():
    layers = ["rrl.features", "rrl.regressors", "rrl.planning", "rrl.agents", "rrl.runs"]
    level = {
        name: i for name in SOURCES for i, layer in enumerate(layers) if name.startswith(layer)
    }
    level |= {name: 0 for name in SOURCES if name.startswith("rrl.kernels")}
    assert [(a, b) for a, b in IMPORTS.edges if level.get(b, -1) > level.get(a, 9)] == []
    assert [name for name in level if re.search("rrl_envs", SOURCES[name].read_text("utf-8"))] == []


def test_only_presets_import_the_built_in_environments():
    users = {a for a, b in IMPORTS.edges if a.startswith("rrl.") and b.startswith("rrl_envs")}
    assert {name for name in users if not name.startswith(("rrl.presets", "rrl.tasks"))} == set()

"""Each line of released_imports.txt has a module that a released doc showed, and names in it."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from rrl.moved import MOVED

ROOT = Path(__file__).parent.parent


def test_what_released_docs_showed_still_imports():
    for line in (ROOT / "tests/released_imports.txt").read_text("utf-8").splitlines():
        name, *members = line.split()
        if name.startswith("rrl_envs.rddl") and not importlib.util.find_spec("pyRDDLGym"):
            continue
        module = importlib.import_module(name)
        assert [member for member in members if not hasattr(module, member)] == [], name


def test_an_old_name_gives_the_moved_module_itself_and_hides_no_file():
    for old, new in (MOVED | {"rrl.agents.fresh.bellman": "rrl.agents.q.fresh.bellman"}).items():
        module = importlib.import_module(old)
        assert module is importlib.import_module(new) and module.__spec__.name == new
        path = ROOT / old.replace(".", "/")
        assert not path.with_suffix(".py").exists() and not (path / "__init__.py").exists()
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("rrl.agents.fresh.absent")


def test_old_names_work_as_attributes_and_load_nothing_slow():
    code = "import rrl, sys; rrl.wrappers.world_of; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)

"""RDDL in batches, against pyRDDLGym."""

import importlib
from pathlib import Path

import pytest

from rrl_envs.rddl import RDDLEnv


@pytest.fixture
def check(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "experiments")
    return importlib.import_module("batch_agreement").check


@pytest.mark.parametrize("domain", ["Elevators_MDP_ippc2014", "Wildfire_MDP_ippc2014"])
def test_a_domain_plays_as_in_pyrddlgym(check, domain):
    check(RDDLEnv(domain, 2))

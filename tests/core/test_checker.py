import itertools

import pytest

import rrl
from rrl_envs.blocks import BlocksWorld

counter = itertools.count()


def reset_without_seed(self, *, seed=None, options=None):
    return BlocksWorld.reset(self, seed=next(counter))


class Cell:
    value = 0

    def __hash__(self):
        return self.value


def step_in_place(self, action):
    self.state.value += 1
    return None, 0, False, False, {}


MUTABLE = {
    "state": Cell(),
    "step": step_in_place,
    "reset": lambda self, seed: None,
    "legal_actions": lambda self, state: [0],
    "guide": lambda self, state, rng: 0,
    "encode": lambda self, state, action: rrl.Graph("a"),
}


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"reset": reset_without_seed}, "one seed differ"),
        ({"encode": lambda self, state, action: "text"}, "encode must return an rrl.Graph"),
        ({"encode": lambda self, state, action: rrl.Graph([next(counter)])}, "different graphs"),
        ({"legal_actions": lambda self, state: [[0, 1]]}, "an action must be hashable"),
        ({"guide": lambda self, state, rng: 0}, "not a legal action"),
        ({"successor": lambda self, state, action: state}, "successor and step disagree"),
        ({"is_goal": lambda self, state: True}, "did not terminate"),
        (MUTABLE, "in place"),
    ],
)
def test_faults_are_named(members, cause):
    with pytest.raises(rrl.InputError, match=cause):
        rrl.check_env(type("Faulty", (BlocksWorld,), members)(blocks=5))


def test_absent_abilities_are_listed(monkeypatch):
    monkeypatch.delattr(BlocksWorld, "successor")
    assert rrl.check_env(BlocksWorld()) == ["the transfer agent: needs successor"]
    monkeypatch.delattr(BlocksWorld, "encode")
    with pytest.raises(rrl.InputError, match="needs BlocksWorld to have encode"):
        rrl.check_env(BlocksWorld())

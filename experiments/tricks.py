"""Switches off tricks of the actor-critic, for the ablations of several studies."""

import contextlib
from typing import Any
from unittest import mock

from rrl.agents.actor_critic import constants

NO_ROOT = {"Differences as they are, without the root": {"POWER": 1.0}}
EVEN_STATES = {"States drawn evenly": {"LEAST_DOUBT": 1e9}}


def patched(variant: dict[str, Any]) -> contextlib.AbstractContextManager[Any]:
    return mock.patch.dict(vars(constants), variant)

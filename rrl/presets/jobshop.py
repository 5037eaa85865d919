"""Defaults for job shops."""

from rrl.tables import Table

ENV_ID = "rrl_envs:JobShop-v0"
SHORTHANDS = ("problems",)


def defaults(given: Table) -> Table:
    return {"agent": "actor-critic", "eval_every": 500, "eval_episodes": 40}

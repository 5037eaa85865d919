"""Defaults for learning from PDDL files."""

from rrl.tables import Table

ENV_ID = "rrl_envs:PDDL-v0"
SHORTHANDS = ("domain", "problems")


def defaults(given: Table) -> Table:
    return {"agent": "transfer"}

"""Planning tasks written in PDDL."""

from rrl_envs.pddl.env import PDDLEnv

__all__ = ["PDDLEnv"]

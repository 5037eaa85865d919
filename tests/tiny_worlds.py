"""Small worlds that can be simulated, with returns that are known exactly."""

import gymnasium
import numpy as np

import rrl


class Sampling(gymnasium.Env):
    """Its subclasses give `start`, `sample`, `legal_actions` and `encode`."""

    action_space = observation_space = gymnasium.spaces.Discrete(100)
    horizon = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.start, 0
        return 0, {}

    def step(self, action):
        self.state, reward, ended, *instant = self.sample(self.state, action, self.np_random)
        self.steps += not any(instant)
        return 0, reward, ended, self.steps == self.horizon, {"instant": any(instant)}

    def steps_to_horizon(self):
        return self.horizon and self.horizon - self.steps

    def encode(self, state, action):
        return rrl.Graph([{f"state {state}", f"move {action}"}])


def simulated(cls):
    """A subclass with a `sample` of its own keeps the ability only beside its own `step`."""
    cls.step = Sampling.step
    return cls


@simulated
class Invest(Sampling):
    """Take 1 now, or invest for a noisy 5 that comes three steps later and ends the episode."""

    start = 0

    def __init__(self, horizon=4, noise=3.0):
        self.horizon, self.noise = horizon, noise

    def legal_actions(self, state):
        return [0] if state else [0, 1]

    def sample(self, state, action, rng):
        if not state:
            return action, 1.0 - action, not action
        return state + 1, (5 + self.noise * rng.normal()) * (state == 3), state == 3


@simulated
class Lock(Sampling):
    """Certain. Each right digit of a code pays nothing until all are in; a wrong one ends it."""

    start, horizon, code = 0, 10, (1, 0, 2, 1)

    def legal_actions(self, state):
        return range(3)

    def sample(self, state, action, rng):
        right = action == self.code[state]
        opened = right and state + 1 == len(self.code)
        return state + right - opened, float(opened), opened or not right

    def encode(self, state, action):
        return rrl.facts_graph([(f"place {state}",)], (f"digit {action}",))


@simulated
class Ladder(Sampling):
    """The top of eight rungs pays 30. A climb costs, a wrong hold is a fall, and rest is free."""

    start, horizon, holds = 0, 12, (1, 3, 2, 2, 1, 3, 1, 2)

    def legal_actions(self, state):
        return range(4)

    def sample(self, state, action, rng):
        if not action:
            return state, 0.0, False
        if action != self.holds[state]:
            return 0, -1.0, False
        top = state + 1 == len(self.holds)
        return state + (not top), 30.0 if top else -0.1, top

    def encode(self, state, action):
        return rrl.facts_graph([(f"rung {state}",)], (f"hold {action}",))


def untrained(env, agent="random", **settings):
    return rrl.fit(rrl.Config(agent=agent, episodes=0, eval_episodes=0, **settings), env=env)


def started(env, seed=0):
    env.reset(seed=seed)
    return env


def rng_state(env):
    return env.unwrapped.np_random.bit_generator.state, np.random.get_state()[1].sum()  # noqa: NPY002

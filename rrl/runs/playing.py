"""A trained agent at play in one world: scored, filmed or explained."""

import contextlib
import dataclasses
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rrl.agents.base import Agent
from rrl.errors import InputError
from rrl.explanations.decision import decide, decision_text
from rrl.explanations.explanation import Explanation
from rrl.protocols import Env, TaskSet, has
from rrl.runs.config import Config
from rrl.runs.environments import Origin, opened
from rrl.runs.episodes import TESTING, Scores, evaluate, greedy, random_stream, reset
from rrl.runs.files import check_output, write_output
from rrl.settings import Settings, setting
from rrl.tables import Table
from rrl.worlds.steps import play
from rrl.worlds.versions import restore
from rrl.worlds.wrappers import world_of

FILM_EPISODES = 3
FILM_FRAMES = 400


@dataclasses.dataclass(frozen=True)
class _Arguments(Settings):
    episodes: int = setting(1, "", low=1, high=100_000)
    seed: int = setting(0, "", low=0)
    steps: int = setting(0, "", low=0)
    top: int = setting(1, "", low=1)
    max_steps: int = setting(1, "", low=1)


class _FilmIsFull(Exception):
    pass


@dataclasses.dataclass
class Trial:
    """An agent, and the world that `origin` and `keywords` make. `seed` fixes the starts."""

    agent: Agent
    config: Config
    saved: Table | None
    origin: Origin
    keywords: Table
    seed: int
    max_steps: int

    def __post_init__(self) -> None:
        self.seed = _Arguments(seed=self.seed, max_steps=self.max_steps).seed

    def scores(self, episodes: int | None) -> Scores:
        episodes = (self.config.eval_episodes or 100) if episodes is None else episodes
        episodes = _Arguments(episodes=episodes).episodes
        with self._open() as env:
            return evaluate(self.agent, env, self.seed, episodes, self.max_steps)

    def film(self, path: Path, episodes: int) -> None:
        from PIL import Image

        episodes = _Arguments(episodes=episodes).episodes
        check_output(path)
        frames: list[Image.Image] = []

        def shoot() -> None:
            frames.append(Image.fromarray(np.asarray(env.render())).quantize(64))
            if len(frames) == FILM_FRAMES:
                raise _FilmIsFull

        with self._open("rgb_array") as env, contextlib.suppress(_FilmIsFull):
            if env.render_mode != "rgb_array":
                name = type(env.unwrapped).__name__
                raise InputError(f"a film needs the render mode rgb_array, which {name} lacks")
            evaluate(self.agent, env, self.seed, episodes, self.max_steps, shoot)
        pause = max(min(1000 / env.metadata.get("render_fps", 2), 20_000 / len(frames)), 50)
        file = io.BytesIO()
        frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=pause, loop=0)
        write_output(path, file.getvalue())

    def explanation(self, top: int, steps: int) -> Explanation:
        """Of the state that `steps` greedy moves lead to."""
        _Arguments(top=top, steps=steps)
        with self._advanced("ansi", steps) as env:
            world, frame = world_of(env), _frame(env)
            decision = decide(self.agent, world)
            parts = [self.agent.describe(top), decision_text(self.agent, world, decision, top)]
        if isinstance(frame, str) and frame:
            when = f"After {steps} step{'s' * (steps > 1)}" if steps else "The state"
            parts.insert(1, f"{when}:\n\n{frame.rstrip()}")

        def picture() -> object:
            if not isinstance(self.origin, str):
                return frame
            with self._advanced("rgb_array", steps) as env:
                return _frame(env) if env.render_mode == "rgb_array" else frame

        return Explanation.of("\n\n".join(parts), decision, picture)

    @contextlib.contextmanager
    def _advanced(self, mode: str, steps: int) -> Iterator[Env]:
        """An environment that exists goes on from its state, and any other from a seeded start."""
        rng = random_stream(self.seed, TESTING, 0)
        with contextlib.ExitStack() as stack:
            if isinstance(self.origin, str) or callable(self.origin) or self.keywords:
                world = world_of(env := stack.enter_context(self._open(mode)))
                tasks = len(world.task_sizes) if has(world, TaskSet) else 0
                reset(env, rng, {"task": self.seed % tasks} if tasks else None)
            else:
                world = world_of(env := restore(self.origin, self.saved), "an agent")
            # One move more is asked for but not made, which shows that the episode goes on.
            asked, choose = itertools.count(), greedy(self.agent, world, rng)
            made = list(play(env, lambda s: choose(s) if next(asked) < steps else None, steps + 1))
            if next(asked) <= steps:
                raise InputError(f"the episode ends after {len(made)} steps; ask for fewer")
            yield env

    @contextlib.contextmanager
    def _open(self, mode: str | None = None) -> Iterator[Env]:
        """In a render mode, if the environment comes from an id and has that mode."""
        with contextlib.ExitStack() as stack:
            env = stack.enter_context(opened(self.origin, self.keywords, self.saved))
            if isinstance(self.origin, str) and mode in env.metadata.get("render_modes", ()):
                stack.close()
                keywords = self.keywords | {"render_mode": mode}
                env = stack.enter_context(opened(self.origin, keywords, self.saved))
            self.agent.check(world_of(env))
            yield env


def _frame(env: Env) -> object:
    return env.render() if getattr(env, "render_mode", None) in ("ansi", "rgb_array") else None

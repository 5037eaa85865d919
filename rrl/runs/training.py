"""The one training loop (book figure 5.9), with its evaluations and checkpoints."""

import contextlib
import functools
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from rrl.agents.base import Played
from rrl.errors import InputError
from rrl.limits import LimitError, limited
from rrl.progress import Show, progress_bar
from rrl.protocols import Env, Guided, State, require
from rrl.runs import episodes, events
from rrl.runs.clock import Clock
from rrl.runs.config import Config
from rrl.runs.environments import allowed, opened
from rrl.runs.files import PICTURE, locked
from rrl.runs.folder import holds_run, save_config
from rrl.runs.keeper import Keeper
from rrl.runs.run import Run, Tally
from rrl.runs.sightings import Sightings
from rrl.tables import Row, Table, cell_text
from rrl.tasks import pddl
from rrl.tasks.files import TaskFiles
from rrl.worlds.steps import play
from rrl.worlds.versions import saved_by
from rrl.worlds.wrappers import world_of

log = logging.getLogger(__name__)

Callback = Callable[[Row], object]

SAVING_SHARE = 0.05  # of the time, at most, goes to checkpoints
VALIDATED = 100  # episodes, at least, decide whether practice has helped
REPORT_SECONDS = 0.1  # between updates of the progress bar


class Training(contextlib.ExitStack):
    """A run with its environments open.

    `callback` gets each row of the curve. `on_episode` gets each episode's figures, and stops the
    run by returning True.
    """

    def __init__(
        self, run: Run, callback: Callback | None = None, on_episode: Callback | None = None
    ) -> None:
        super().__init__()
        self._run, self._callback, self._on_episode = run, callback, on_episode
        config = run.config
        if run.origin is None:
            run.origin = allowed(config, None if config.env.is_object else config.env.id)
        self._origin, self._clock = run.origin, Clock(config.minutes, run.elapsed)
        self._env = self._open({})
        self._world = world_of(self._env)
        if config.guide_every:
            self._guided_env = self._open(config.env.guide)
            self._guided_world = world_of(self._guided_env)
            self._guide = require(self._guided_world, Guided, "guide_every above 0").guide
        self._tests = {name: self._open(table) for name, table in config.env.test.items()}
        saved = saved_by(self._env)
        files = TaskFiles(config.env.id, saved | run.environment).recorded(*config.env.keywords)
        run.environment = saved | files
        self._sightings = Sightings(run)
        self._events: events.Events | None = None
        self._next_save = self._next_report = 0.0
        self._stopped = self._warned = self._warned_of_cut = False

    def claim(self, folder: Path) -> Path:
        """Lock a folder for a new run."""
        self.enter_context(locked(folder))
        if holds_run(folder):
            raise InputError(f"{folder} already holds a run; resume it or choose another folder")
        return folder

    def proceed(self, folder: Path | None, progress: bool = False) -> Run:
        """Train to the end, saving into a locked folder."""
        run, config = self._run, self._run.config
        # One BLAS thread is as fast at these sizes, and rounds the same way in every run.
        with (
            threadpool_limits(1),
            _deferred_interrupt() as interrupted,
            progress_bar("training", progress) as show,
        ):
            self._begin(folder)
            while True:
                finished = self._finished()
                if finished or is_due(config, run.episode):
                    self._evaluate()
                run.elapsed = self._clock.elapsed
                if finished or interrupted.is_set():
                    break
                if run.elapsed >= self._next_report:
                    self._report(show)
                if run.elapsed >= self._next_save:
                    self._save(folder)
                if not config.minutes:
                    self._train_episode()
                elif self._seconds_left() > 0:
                    with contextlib.suppress(LimitError), limited(self._seconds_left()):
                        self._train_episode()
            self._report(show)
            self._save(folder)
        self._sightings.close()
        if not finished:
            raise KeyboardInterrupt("Stopped and saved.")
        if self._out_of_work() and run.episode < config.episodes:
            log.warning(
                "training ended after %s of %s episodes, since its searches used up transfer.work,"
                " %s. To go on, resume the run with --episodes %s, or train with a higher"
                " --transfer.work",
                *(run.episode, config.episodes, f"{config.transfer.work:,}", config.episodes),
            )
        if config.episodes and not self._stopped:
            pddl.warn_if_nothing_solved(run.learner, self._env)
        if folder is not None:
            run.plot(out=folder / PICTURE)
        return run

    def _begin(self, folder: Path | None) -> None:
        run, config = self._run, self._run.config
        if not self._finished():  # an unbroken run would not have evaluated at an earlier stop
            run.curve = [row for row in run.curve if is_due(config, row["episode"])]
        if folder is not None:
            save_config(config, folder)
            (folder / PICTURE).unlink(missing_ok=True)  # it marks a finished run
            if config.tensorboard:
                self._events = events.Events(folder, config, run.curve)

    def _train_episode(self) -> None:
        run, config = self._run, self._run.config
        began = time.perf_counter()
        rng = episodes.random_stream(config.seed, episodes.TRAINING, run.episode)
        guided = bool(config.guide_every) and run.episode % config.guide_every == 0
        start = functools.partial(episodes.start, self._env, rng, config.max_steps)
        if not (played := run.learner.simulate(self._world, start, rng)):
            played = self._play_and_learn(guided, rng)
        elif steps := self._sightings.steps_wanted():
            episodes.reset(self._env, rng)
            choose = episodes.greedy(run.learner, self._world, rng)
            self._sightings.add(self._world, list(play(self._env, choose, steps, self._world)))
        run.seconds += time.perf_counter() - began
        self._count(played.reward, played.steps, guided)

    def _play_and_learn(self, guided: bool, rng: np.random.Generator) -> Played:
        """Play on the current Q-function or follow the guide, then learn from the episode."""
        config, agent = self._run.config, self._run.learner
        env, world = (self._guided_env, self._guided_world) if guided else (self._env, self._world)
        choose = self._guide if guided else functools.partial(agent.explore, world)

        def policy(state: State) -> object:
            return None if config.minutes and self._seconds_left() <= 0 else choose(state, rng)

        episodes.reset(env, rng, agent.start_options(world, rng))
        episode = list(play(env, policy, config.max_steps, world))
        self._sightings.add(world, episode)
        agent.learn(world, episode, rng)
        return Played(sum([step.reward for step in episode], 0.0), episodes.duration(episode))

    def _count(self, reward: float, length: int, guided: bool) -> None:
        run = self._run
        run.episode += 1
        run.steps += length
        if not guided:
            run.tally = run.tally.plus(reward, length)
        if self._on_episode:
            figures = {"episode": run.episode, "return": reward, "length": length, "guided": guided}
            answer = self._on_episode(figures | run.learner.metrics())
            self._stopped = isinstance(answer, bool | np.bool_) and bool(answer)

    def _evaluate(self) -> None:
        run = self._run
        if run.curve and run.curve[-1]["episode"] == run.episode:
            return
        began = time.monotonic()
        end = began + self._clock.for_evaluation()
        if run.keeper:
            self._validate(run.keeper, (end - began) / 2)
        row: Row = {"episode": run.episode, "steps": run.steps}
        for number, (name, env) in enumerate(self._tests.items()):
            scores = self._test(env, (end - time.monotonic()) / (len(self._tests) - number))
            row |= {f"{name}/{key}" if number else key: scores[key] for key in episodes.SCORES}
        run.longest_evaluation = max(run.longest_evaluation, time.monotonic() - began)

        tally = run.tally
        row |= {"examples": run.agent.examples, "seconds": round(run.seconds, 3)}
        row["train_return"] = tally.reward / tally.episodes if tally.episodes else None
        row["train_length"] = tally.steps / tally.episodes if tally.episodes else None
        row |= run.learner.metrics()
        if run.curve:  # a run from an earlier release keeps its columns
            row = {name: row.get(name) for name in run.curve[0]}
        if is_due(run.config, run.episode):  # any other row goes if the run is resumed
            run.tally = Tally()
        run.curve.append(row)
        if self._events:
            self._events.add(row)
        if self._callback:
            self._callback(dict(row))

    def _validate(self, keeper: Keeper, seconds: float) -> None:
        """Have the run play the latest agent, if that does as well as the best where it trains."""
        run, config = self._run, self._run.config
        if keeper.latest.keeps_its_best(self._world):
            run.agent = keeper.latest
            return
        count, purpose = max(config.eval_episodes, VALIDATED), episodes.VALIDATION
        with limited(seconds):
            scores = episodes.evaluate(
                keeper.latest, self._env, config.seed, count, config.max_steps, purpose=purpose
            )
        run.agent = keeper.choose(scores, run.agent_from, lasting=is_due(config, run.episode))

    def _test(self, env: Env, seconds: float) -> episodes.Scores:
        run, config = self._run, self._run.config
        wanted, _ = episodes.schedule(world_of(env), config.eval_episodes)
        with limited(seconds):
            scores = episodes.evaluate(run.agent, env, config.seed, wanted, config.max_steps)
        if scores["episodes"] != wanted and not self._warned:
            self._warned = True
            log.warning(
                "the time limit cut an evaluation short, so its scores are of %s episodes and not"
                " %s; lower eval_episodes or raise minutes",
                scores["episodes"],
                wanted,
            )
        if scores["cut"] and not self._warned_of_cut:
            self._warned_of_cut = True
            log.warning(
                "%s of %s test episodes were cut off at max_steps, %s. From episode %s on, the"
                " curve's returns may be of unfinished episodes",
                *(scores["cut"], scores["episodes"], config.max_steps, run.episode),
            )
        return scores

    def _save(self, folder: Path | None) -> None:
        began = self._clock.elapsed
        if folder is not None:
            self._run.checkpoint(folder)
        self._next_save = began + max((self._clock.elapsed - began) / SAVING_SHARE, 0.25)

    def _report(self, show: Show) -> None:
        run, config = self._run, self._run.config
        shares = (
            run.episode / max(config.episodes, 1),
            run.elapsed / 60 / (config.minutes or math.inf),
        )
        row = run.curve[-1] if run.curve else {}
        known = [name for name in ("optimal", "solved", "return") if row.get(name) is not None]
        words = [f"episode {run.episode}", *(f"{k} {cell_text(row[k])}" for k in known[:2])]
        show(min(max(shares), 1), "  ".join(words))
        self._next_report = run.elapsed + REPORT_SECONDS

    def _finished(self) -> bool:
        done = self._stopped or self._run.episode >= self._run.config.episodes
        return done or self._out_of_work() or self._seconds_left() <= 0

    def _out_of_work(self) -> bool:
        return 0 < self._run.config.transfer.work <= self._run.learner.work

    def _seconds_left(self) -> float:
        return self._clock.for_training(self._run.longest_evaluation)

    def _open(self, overrides: Table) -> Env:
        run = self._run
        keywords = run.config.env.train | overrides
        env = self.enter_context(opened(self._origin, keywords, run.saved))
        run.agent.check(world_of(env))
        return env


def is_due(config: Config, episode: int) -> bool:
    """Whether the schedule has an evaluation after this many episodes."""
    early = config.eval_early and episode < config.eval_every
    return episode % config.eval_every == 0 or (
        early and str(episode).rstrip("0") in ("1", "2", "5")
    )


@contextlib.contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C only sets the event, so that an episode can finish. A second one acts at once."""
    interrupted = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)

"""Runs a study as jobs, each in a process of its own, and publishes the parts that are complete."""

import argparse
import json
import multiprocessing
import os
import resource
import shutil
import sys
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from filelock import FileLock
from pages import ROOT, publish

import rrl
from rrl.runs.files import write_bytes

# results/README.md says which seeds shaped the method, and which studies need the later ones.
SEEDS, LATER_SEEDS = (200, 201, 202), (203, 204, 205)
FIRST_SEED, PEERS_SEED, DEVELOPMENT_SEED = SEEDS[:1], (100,), (0,)  # for a part that has one
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

Size = TypeVar("Size")
Measures: TypeAlias = dict[str, Any]  # as JSON holds them
Results: TypeAlias = dict[int, dict[Any, Measures]]  # by seed, and then by a part's own keys


class Bench(NamedTuple):
    """Where a job works. `tiny` asks for sizes that only show whether the code runs."""

    folder: Path
    seed: int
    tiny: bool
    given: Measures | None  # by the job that this one needs

    def size(self, full: Size, tiny: Size) -> Size:
        return tiny if self.tiny else full

    def config(self, **settings: Any) -> rrl.Config:
        few = {"episodes": 12, "actor_critic": {"batch": 4} | settings.get("actor_critic", {})}
        if self.tiny and settings["agent"] == "actor-critic":
            settings |= few
        return rrl.Config(seed=self.seed, **{"eval_episodes": 0} | settings)

    def run_of(self, job: "Job") -> rrl.Run:
        """That a job which this one needs has trained."""
        return rrl.load(self.folder.with_name(job.name) / "run")

    def train(
        self, seconds: float | None = None, world: Any = None, **settings: Any
    ) -> tuple[rrl.Run, Measures]:
        """A run and its cost. With `seconds`, it ends with the episode that uses them up."""
        config = self.config(**settings | ({"episodes": 10**9} if seconds else {}))
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        start = time.process_time()
        spent = (lambda _: time.process_time() - start >= seconds) if seconds else None
        run = rrl.fit(config, self.folder / "run", env=world, on_episode=spent)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else kB
        return run, {
            "seconds": time.process_time() - start,
            "steps": run.steps,
            "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
        }


class Job(NamedTuple):
    """`function(bench, *arguments)`. Parts that list equal jobs share their measurements."""

    function: Callable[..., Measures]
    arguments: tuple[Hashable, ...]
    seed: int
    needs: "Job | None" = None

    @property
    def name(self) -> str:
        return "-".join(map(str, [self.function.__name__, *self.arguments, self.seed]))


class Part(NamedTuple):
    jobs: Callable[[int], Mapping[Any, Job]]  # of one seed
    report: Callable[[Results, "Study"], Sequence[str]]  # paragraphs
    seeds: Sequence[int] = SEEDS


class Study(NamedTuple):
    page: str
    parts: Mapping[str, Part]
    out: Path
    tiny: bool

    def folder(self, job: Job) -> Path:
        return self.out / job.name

    def measures(self, job: Job) -> Measures | None:
        path = self.folder(job) / "measures.json"
        return json.loads(path.read_text("utf-8")) if path.exists() else None

    def seeds(self, part: Part) -> Sequence[int]:
        return range(len(part.seeds)) if self.tiny else part.seeds

    def run(self, job: Job, wait: bool = False) -> bool:
        """False if it failed. A job that another command is at is left to it, unless we `wait`."""
        if job.needs and not self.run(job.needs, wait=True):
            return False
        self.folder(job).mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.folder(job) / ".lock")
        if not wait and _is_held(lock):
            return True
        with lock:
            if self.measures(job) is not None:
                return True
            given = self.measures(job.needs) if job.needs else None
            bench, start = Bench(self.folder(job), job.seed, self.tiny, given), time.monotonic()
            child = multiprocessing.get_context("spawn").Process(target=_work, args=(job, bench))
            child.start()
            child.join()
        verdict = "FAILED" if child.exitcode else "done"
        print(f"{job.name}: {verdict} after {time.monotonic() - start:.0f} s", file=sys.stderr)
        return not child.exitcode

    def publish(self) -> None:
        """Each part, with every seed of which it has all the jobs."""
        for name, part in self.parts.items():
            found = {
                seed: {key: self.measures(job) for key, job in part.jobs(seed).items()}
                for seed in self.seeds(part)
            }
            if whole := {seed: own for seed, own in found.items() if None not in own.values()}:
                heading = f"Seed{'s' * (len(whole) > 1)} {', '.join(map(str, whole))}."
                paragraphs = heading, *part.report(whole, self)
                if self.tiny:
                    print(*paragraphs, sep="\n\n", end="\n\n")
                else:
                    publish(self.page, name, *paragraphs)


def _is_held(lock: FileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except TimeoutError:
        return True


def _work(job: Job, bench: Bench) -> None:
    measures = job.function(bench, *job.arguments)
    write_bytes(bench.folder / "measures.json", json.dumps(measures).encode())


def command_line(parser: argparse.ArgumentParser, name: str) -> argparse.Namespace:
    parser.add_argument("parts", nargs="*", help="The parts to run; by default all.")
    parser.add_argument("--jobs", type=int, default=1, help="Processes at a time.")
    parser.add_argument("--seeds", type=int, nargs="*", help="Run only these of each part's.")
    parser.add_argument("--out", type=Path, default=ROOT / "runs" / name, help="For the runs.")
    parser.add_argument("--tiny", action="store_true", help="Try the code out; publish nothing.")
    parser.set_defaults(page=f"{name}.md")
    return parser.parse_intermixed_args()


def conduct(parts: Mapping[str, Part], args: argparse.Namespace) -> None:
    if unknown := set(args.parts) - parts.keys():
        sys.exit(f"{min(unknown)} is not a part; choose from {', '.join(parts)}")
    if args.jobs < 1:
        sys.exit("--jobs must be at least 1")

    study = Study(args.page, parts, args.out / "tiny" if args.tiny else args.out, args.tiny)
    jobs = dict.fromkeys(
        job
        for place in range(len(SEEDS))
        for part in map(parts.get, args.parts or parts)
        if place < len(part.seeds) and part.seeds[place] in (args.seeds or part.seeds)
        for job in part.jobs(study.seeds(part)[place]).values()
    )
    os.environ.update(ONE_THREAD)
    study.out.mkdir(parents=True, exist_ok=True)
    pool = ThreadPoolExecutor(args.jobs)
    try:
        outcomes = list(pool.map(study.run, jobs))
    finally:
        pool.shutdown(cancel_futures=True)
        with FileLock(study.out / ".lock"):
            study.publish()
    if failed := [job.name for job, fine in zip(jobs, outcomes, strict=True) if not fine]:
        sys.exit(f"These jobs failed: {', '.join(failed)}")

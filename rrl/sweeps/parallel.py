"""Independent jobs on this machine's cores or on a dask.distributed cluster."""

import contextlib
import itertools
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from threadpoolctl import threadpool_limits

from rrl.errors import NO_MEMORY, InputError

CONNECT_SECONDS = 10
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}

Job = TypeVar("Job")
Result = TypeVar("Result")


class Failure(NamedTuple):
    """Stands in for the result of a job that raised."""

    message: str
    trace: str = ""  # of an error that is not bad input


def run_jobs(
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Result | Failure]]:
    """(position, `function(job)` or a `Failure`) as jobs finish. Workers default to all cores."""
    if not jobs:
        return iter(())
    return (
        _on_cluster(function, jobs, scheduler) if scheduler else _locally(function, jobs, workers)
    )


def _attempt(
    function: Callable[[Job], Result], position: int, job: Job
) -> tuple[int, Result | Failure]:
    try:
        with threadpool_limits(1):
            return position, function(job)
    except InputError as error:
        return position, Failure(str(error))
    except MemoryError:
        return position, Failure(NO_MEMORY)
    except Exception as error:
        return position, Failure(f"{type(error).__name__}: {error}", traceback.format_exc())


def _locally(
    function: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None
) -> Iterator[tuple[int, Result | Failure]]:
    from joblib.externals import loky

    count = min(workers or loky.cpu_count(), len(jobs))
    if count == 1:
        yield from (_attempt(function, *numbered) for numbered in enumerate(jobs))
        return
    pool = loky.ProcessPoolExecutor(
        count, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )
    waiting = enumerate(jobs)
    running: set[Future[tuple[int, Result | Failure]]] = set()
    try:
        while True:
            for numbered in itertools.islice(waiting, count - len(running)):
                running.add(pool.submit(_attempt, function, *numbered))
            if not running:
                return
            done, running = loky.wait(running, return_when=loky.FIRST_COMPLETED)
            yield from (future.result() for future in done)
    except loky.BrokenProcessPool:
        raise InputError(
            "a worker process was killed, perhaps for lack of memory; finished runs are kept,"
            " so repeat the command, with fewer --jobs if need be"
        ) from None
    finally:
        pool.shutdown(kill_workers=bool(running))


def _follow(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, even by `kill -9`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":  # only there does an orphan get a new parent
        threading.Thread(target=watch, daemon=True).start()


def _on_cluster(
    function: Callable[[Job], Result], jobs: Sequence[Job], scheduler: str
) -> Iterator[tuple[int, Result | Failure]]:
    """The scheduler gives the jobs of a lost worker to another."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            '--scheduler needs dask: run pip install ".[cluster]" in your clone of relational-rl'
        ) from None

    with contextlib.ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(scheduler, timeout=CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a scheduler at {scheduler}: {error}") from None
        positions = {
            client.submit(_attempt, function, position, job, pure=False): position
            for position, job in enumerate(jobs)
        }
        for future in distributed.as_completed(positions):
            position = positions.pop(future)
            try:
                result = future.result()
            except Exception as error:  # such as a job that killed every worker it was given to
                result = position, Failure(f"{type(error).__name__}: {error}")
            future.release()
            yield result

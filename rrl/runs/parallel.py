"""Independent jobs on this machine's cores or on a dask.distributed cluster."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from rrl.errors import InputError

CONNECT_SECONDS = 10


class Failure(NamedTuple):
    """Stands in for the result of a job that raised."""

    message: str


def run_jobs(
    function: Callable[[Any], Any],
    jobs: Sequence[Any],
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[tuple[int, Any]]:
    """(position, `function(job)` or a `Failure`) as jobs finish. Workers default to all cores."""
    if not jobs:
        return iter(())
    return (
        _on_cluster(function, jobs, scheduler) if scheduler else _locally(function, jobs, workers)
    )


def _attempt(function: Callable[[Any], Any], position: int, job: Any) -> tuple[int, Any]:
    try:
        with threadpool_limits(1):
            return position, function(job)
    except InputError as error:
        return position, Failure(str(error))
    except Exception as error:
        return position, Failure(f"{type(error).__name__}: {error}")


def _locally(
    function: Callable[[Any], Any], jobs: Sequence[Any], workers: int | None
) -> Iterator[tuple[int, Any]]:
    import joblib
    from joblib.externals.loky import BrokenProcessPool

    count = min(workers or joblib.cpu_count(), len(jobs))
    calls = (joblib.delayed(_attempt)(function, *numbered) for numbered in enumerate(jobs))
    try:
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            parallel = joblib.Parallel(count, return_as="generator_unordered", batch_size=1)
        yield from parallel(calls)
    except BrokenProcessPool:
        raise InputError(
            "a worker process was killed, perhaps for lack of memory; finished runs are kept,"
            " so repeat the command, with fewer --jobs if need be"
        ) from None


def _on_cluster(
    function: Callable[[Any], Any], jobs: Sequence[Any], scheduler: str
) -> Iterator[tuple[int, Any]]:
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

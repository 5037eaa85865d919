"""Speed and values beside commit 83db05f and GraKeL, in one run, for results/speed.md.

The two trees take turns, each time in a new process. An uncounted turn compiles the code.
"""

import os
import pickle
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import kernel_speed
import numpy as np
import speed
from kernel_tables import data_folder
from pages import ROOT, publish, table
from threadpoolctl import threadpool_limits

import rrl
from rrl.arrays import Array
from rrl.kernels import WalkKernel, read_tu

COMMIT, TURNS = "83db05f", 5
Timing = tuple[float, dict[str, Array]]  # seconds, and values by name
Job = Callable[[Path], Timing]


def molecules(data: Path) -> list[rrl.Graph]:
    return read_tu(data / "molecules/MUTAG", edge_labels=False)[0]


def first_mutag(data: Path) -> Timing:
    graphs, grams = molecules(data), []
    return speed.seconds(lambda: grams.append(WalkKernel(exp=0.1)(graphs))), {"kernel": grams[0]}


def mutag(data: Path) -> Timing:
    """The first call loads libraries. It leaves no value or graph behind for the second."""
    first_mutag(data)
    return first_mutag(data)


def full_goal(data: Path) -> Timing:
    config, runs = rrl.Config(blocks=10, pairs="all", episodes=20, eval_episodes=0), []
    taken = speed.seconds(lambda: runs.append(rrl.fit(config)))
    gp = runs[0].agent.regressor
    sample = gp.get_state()["examples"][::10]
    return taken, {"kernel": WalkKernel(config.exp)(sample), "predictions": gp.predict(sample)}


def additions(data: Path) -> Timing:
    taken, predictions = speed.additions()
    return taken, {"predictions": predictions}


def start_up(data: Path) -> Timing:
    flags = ["--goal", "stack", "--episodes", "1", "--eval-episodes", "0"]
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "rrl.train", *flags]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime, {}


def in_tree(tree: Path, job: Job, data: Path) -> Timing:
    """Run a job of this file on the library in `tree`, with one BLAS thread."""
    code = (
        "import pathlib, pickle, sys, speed_gains;"
        f"sys.stdout.buffer.write(pickle.dumps(speed_gains.{job.__name__}(pathlib.Path(sys.argv[1]))))"
    )
    path = os.pathsep.join(map(str, [tree, tree / "envs", ROOT / "experiments"]))
    variables = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed library has its bytecode
    command = [sys.executable, "-c", code, str(data.resolve())]
    timing: Timing = pickle.loads(subprocess.check_output(command, cwd=tree, env=variables))
    return timing


def compared(old_tree: Path, job: Job, data: Path, turns: int) -> list[str]:
    """Both least times, their ratio, and the largest differences relative to the largest value."""
    timings = [[in_tree(tree, job, data) for tree in (old_tree, ROOT)] for _ in range(turns)]
    old, new = np.min([[taken for taken, _ in turn] for turn in timings], axis=0)
    (_, before), (_, after) = timings[0]
    difference = ", ".join(
        f"{name} {np.abs(after[name] - values).max() / np.abs(values).max():.1g}"
        for name, values in before.items()
    )
    return [f"{old:.3g} s", f"{new:.3g} s", f"{old / new:.2f}×", difference]


def gains(data: Path) -> None:
    cases = [
        ("Gram matrix of MUTAG, `exp` 0.1", mutag, TURNS),
        ("The same, as a process's first call", first_mutag, TURNS),
        ("A full goal on 10 blocks, 20 episodes", full_goal, 1),
        ("Add and predict at 2,000 examples", additions, TURNS),
        ("`python -m rrl.train --goal stack`, one episode", start_up, 2 * TURNS),
    ]
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", COMMIT, "rrl", "envs"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        for job in first_mutag, start_up:
            compared(Path(folder), job, data, 1)
        rows = [[name, *compared(Path(folder), job, data, turns)] for name, job, turns in cases]
    publish(speed.PAGE, "gains", table(["Work", COMMIT, "Now", "Ratio", "Values differ by"], rows))


def threads(data: Path) -> None:
    """By the wall clock, since processor time adds up over threads."""
    graphs = kernel_speed.enlarged(molecules(data), 5)

    def rate(count: int) -> float:
        with threadpool_limits(count):
            start = time.perf_counter()
            WalkKernel(exp=0.1)(graphs)
            return kernel_speed.pairs(graphs) / (time.perf_counter() - start)

    one, two = np.max([[rate(1), rate(2)] for _ in range(3)], axis=0)
    cells = [(f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}×", f"{os.getloadavg()[0]:.1f}")]
    header = ["Pairs a second, one thread", "Two threads", "Ratio", "The machine's load"]
    publish(speed.PAGE, "threads", table(header, cells))


def main() -> None:
    data = data_folder(__doc__)
    gains(data)
    with threadpool_limits(1):
        publish(speed.PAGE, "grakel", kernel_speed.speed(molecules(data)))
    threads(data)


if __name__ == "__main__":
    main()

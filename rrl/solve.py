"""Solve a PDDL problem with a run trained on its domain, and print or write the plan.

examples:
  rrl solve runs/courier examples/courier/test/p100.pddl
  rrl solve runs/courier problem.pddl --seconds 300 --out problem.plan
"""

import math
import sys
import time
from pathlib import Path

import numpy as np

from rrl.agents.transfer import TransferAgent
from rrl.agents.transfer.routes import Budget, is_route, shortened
from rrl.cli.parser import Arguments, Parser, command
from rrl.errors import InputError
from rrl.runs.files import replacing
from rrl.runs.run import load

SHORTENING_WORK = 200_000
REPLAY_SHARE = 0.03  # of the time is kept back for checking and writing the plan
PROCESS_SECONDS = 1.3  # and this much, or a quarter of a short limit, for Python's start and exit


@command
def main(argv: Arguments) -> int:
    began = time.monotonic()
    parser = Parser("solve", __doc__)
    parser.add_argument("run", help="A run folder, from rrl train --domain.")
    parser.add_argument("problem", type=Path, help="A problem file of the same domain.")
    parser.add_argument(
        "--seconds",
        type=float,
        default=60,
        metavar="S",
        help="Give up after this long. [default: 60]",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="For the plan. [default: standard output]"
    )
    args = parser.parse(argv)
    if not 0 < args.seconds < math.inf:
        raise InputError(f"seconds must be finite and above 0, not {args.seconds:g}")
    if args.problem.is_dir():
        raise InputError(f"{args.problem} is a folder; name one problem file")
    if args.out and args.out.resolve() == args.problem.resolve():
        raise InputError("--out names the problem file itself")

    from rrl.agents.transfer.search import Searcher
    from rrl_envs.pddl import PDDLEnv

    run = load(args.run)
    curriculum = run.agent.curriculum if isinstance(run.agent, TransferAgent) else None
    if curriculum is None or "domain" not in run.environment:
        raise InputError(f"{args.run} holds no PDDL policy; train one with --domain and --problems")
    env = PDDLEnv.from_saved(run.environment, args.problem)
    reserve = REPLAY_SHARE * args.seconds + min(PROCESS_SECONDS, args.seconds / 4)
    budget = Budget(deadline=began + args.seconds - reserve)
    rng = np.random.default_rng(run.config.seed)
    searcher = Searcher(env, env.state, curriculum.scorer, budget, rng)
    if (route := searcher.route()) is None:
        cause = "the problem has none" if searcher.unsolvable else f"{args.seconds:g} s ran out"
        print(f"No plan: {cause}.", file=sys.stderr)
        return 1

    actions = shortened(env, env.state, route.actions, Budget(SHORTENING_WORK, budget.deadline))
    if not is_route(env, env.state, actions):
        raise RuntimeError("the plan found does not replay to the goal")
    lines = [env.describe(env.state, action) for action in actions]
    cost = sum(env.cost(env.state, action) for action in actions)
    plan = "".join(f"{line}\n" for line in [*lines, f"; cost = {cost:.15g}"])
    way = "the greedy policy" if route.greedy else "best-first search"
    seconds = time.monotonic() - began
    summary = f"Solved by {way}: {len(lines)} steps, cost {cost:.15g}, {seconds:.1f} s"
    if args.out:
        with replacing(args.out) as file:
            file.write(plan.encode())
        print(f"{summary}\nPlan: {args.out}")
    else:
        print(f"{plan}; {summary}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

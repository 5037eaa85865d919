"""Learning preferences from a list of tasks, small ones first, and keeping the best policy seen."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rrl.agents.transfer.choices import Lesson, Notebook
from rrl.agents.transfer.colours import ANY, edge_names
from rrl.agents.transfer.features import key_from_json, key_to_json
from rrl.agents.transfer.lessons import Survey
from rrl.agents.transfer.preferences import Recipe, fit_preferences
from rrl.agents.transfer.routes import Budget, is_route
from rrl.agents.transfer.search import Searcher
from rrl.agents.transfer.tracker import Scorer
from rrl.agents.transfer.weights import Posterior
from rrl.errors import InputError
from rrl.protocols import Action, State

HOLD_EVERY = 5  # each fifth task, counting down from the largest, is never learnt from
REACH = 4  # tasks in play beyond the largest one solved
SEARCH_WORK = 30_000  # of a first attempt at a task
JUDGING_WORK = 30_000
SURVEY_MOVES, WIDE_SURVEY_MOVES = 3_000, 30_000
WIDE_MISSES = 4  # new tasks get wide surveys until this many have proved too large for one
RECIPES = (
    Recipe(rounds=2, sparsity=1e-3),
    Recipe(rounds=1, sparsity=1e-3),
    Recipe(rounds=2, sparsity=3e-4),
    Recipe(rounds=2, sparsity=1e-3, cautious=False),
    Recipe(rounds=2, sparsity=4e-3),
    Recipe(rounds=0, sparsity=1e-3),
    Recipe(rounds=1, sparsity=4e-3),
)
JUDGE_AFTER = 0.8  # episodes a task; a policy fitted earlier could win only by luck
WORK_LOSS, FEATURE_LOSS = 0.3, 5e-4  # losses are in units of the logarithm of a route's length
HANDICAP = 0.2  # for a recipe that is not cautious, whose faults small tasks do not show
FAR_BEHIND = 4.0
TOLERANCE = 0.01  # a policy that has seen more replaces one that is better by no more than this
CHANGED = "the training tasks have changed since this run began"


class _Found(NamedTuple):
    route: list[Action]
    wide: bool = False  # whether its survey is


class _Study(NamedTuple):
    lesson: Lesson
    route: list[Action]
    complete: bool


class Curriculum:
    """Each episode searches one task. Every few episodes, policies are fitted and judged."""

    def __init__(self) -> None:
        self.best = self._latest = Posterior.empty()
        self._sizes: list[int] = []
        self._attempts: list[int] = []
        self._routes: dict[int, _Found] = {}
        self._fits = self._best_recipe = self._task = 0
        self._record: list[float] = []  # the lowest losses on the held-aside tasks
        self.scorer = Scorer(self.best)  # this and the rest can be recomputed
        self._notebook = Notebook()
        self._studies: dict[int, _Study] = {}

    @property
    def examples(self) -> int:
        return sum(len(route) for route, _ in self._routes.values())

    def next_task(self, env: Any) -> int:
        """The least tried of the tasks within reach, which grows as tasks are solved or resist."""
        if not self._sizes:
            self._sizes, self._attempts = list(env.task_sizes), [0] * len(env.task_sizes)
        if self._sizes != list(env.task_sizes):
            raise InputError(CHANGED)
        tasks = self._split()[0]
        solved = [place for place, task in enumerate(tasks) if task in self._routes]
        reach = max(solved, default=0) + REACH + sum(self._attempts) // 20
        self._task = min(tasks[: reach + 1], key=self._attempts.__getitem__)
        return self._task

    def search(self, env: Any, rng: np.random.Generator) -> list[Action]:
        """A route for the current task, or none. The best and the latest policy take turns."""
        tries = 0 if self._task in self._routes else self._attempts[self._task]
        scorer = Scorer(self._latest) if sum(self._attempts) % 2 else self.scorer
        if not self._routes and any(self._attempts):  # blind search has failed
            scorer = Scorer(_goal_count(env, env.start(self._task)))
        budget = Budget(SEARCH_WORK * min(1 + tries, 10))
        route = Searcher(env, env.start(self._task), scorer, budget, rng).route()
        return route.actions if route else []

    def learn(self, env: Any, route: list[Action]) -> None:
        self._attempts[self._task] += 1
        if route:
            self._take(env, self._task, route)
        episodes = sum(self._attempts)
        if self._routes and episodes % (4 if episodes <= 16 else 8) == 0:
            self._refit(env)

    def _take(self, env: Any, task: int, route: list[Action]) -> None:
        """Learn from a new route in place of the task's old one, if it leads to one as short."""
        studies = {number: self._study(env, number) for number in sorted(self._routes)}
        if task not in studies:
            misses = [n for n, s in studies.items() if self._routes[n].wide and not s.complete]
            self._routes[task] = _Found(route, wide=len(misses) < WIDE_MISSES)
        elif not (old := studies[task]).complete:
            found = self._routes[task]
            self._routes[task] = _Found(old.route if len(route) > 1.2 * len(old.route) else route)
            del self._studies[task]
            if len(self._study(env, task).route) > len(old.route):
                self._routes[task], self._studies[task] = found, old

    def _study(self, env: Any, task: int) -> _Study:
        if task not in self._studies:
            start, (route, wide) = env.start(task), self._routes[task]
            if not is_route(env, start, route):
                raise InputError(CHANGED)
            survey = Survey(env, start, route, WIDE_SURVEY_MOVES if wide else SURVEY_MOVES)
            lesson = self._notebook.lesson(env, start, survey.verdicts())
            self._studies[task] = _Study(lesson, survey.route, survey.complete)
        return self._studies[task]

    def _refit(self, env: Any) -> None:
        """Fit by the best recipe so far and by the next in turn, and keep whichever policy wins."""
        design = self._notebook.design([self._study(env, t).lesson for t in sorted(self._routes)])
        if not design.features:
            return
        if sum(self._attempts) < JUDGE_AFTER * len(self._split()[0]):
            self._latest = fit_preferences(design, RECIPES[0])
            self._keep(self._latest, 0)
            return
        self._fits += 1
        for recipe in dict.fromkeys([self._best_recipe, self._fits % len(RECIPES)]):
            self._latest = fit_preferences(design, RECIPES[recipe])
            if losses := self._judge(env, self._latest, RECIPES[recipe]):
                self._record = min(losses, self._record or losses, key=sum)
                if np.mean(losses) <= np.mean(self._record) + TOLERANCE:
                    self._keep(self._latest, recipe)

    def _keep(self, posterior: Posterior, recipe: int) -> None:
        self.best, self._best_recipe, self.scorer = posterior, recipe, Scorer(posterior)

    def _judge(self, env: Any, posterior: Posterior, recipe: Recipe) -> list[float] | None:
        """A loss for each held-aside task, or None as soon as the policy is far behind the record.

        The loss grows with the route's length, the work to find it, and the size of the model.
        After three failures in a row, the larger tasks count as failed.
        """
        handicap = (0.0 if recipe.cautious else HANDICAP) + FEATURE_LOSS * len(posterior.columns)
        scorer, losses, failures = Scorer(posterior), [], 0
        for task in self._split()[1]:
            route, budget = None, Budget(JUDGING_WORK)
            if failures < 3:
                rng = np.random.default_rng(task)
                route = Searcher(env, env.start(task), scorer, budget, rng).route()
            length = 1 + len(route.actions) if route else 10 * self._sizes[task]
            work = 1 + budget.spent if route else JUDGING_WORK
            losses.append(math.log(length) + WORK_LOSS * math.log(work) + handicap)
            failures = 0 if route else failures + 1
            if self._record and sum(losses) > sum(self._record[: len(losses)]) + FAR_BEHIND:
                return None
        return losses

    def _split(self) -> tuple[Sequence[int], Sequence[int]]:
        """The tasks to learn from and to judge by. Of very few tasks, all serve as both."""
        tasks = sorted(range(len(self._sizes)), key=self._sizes.__getitem__)
        if len(tasks) < HOLD_EVERY:
            return tasks, tasks
        held = tasks[::-HOLD_EVERY][::-1]
        return [task for task in tasks if task not in held], held

    def get_state(self) -> dict[str, Any]:
        return {
            "best": self.best.get_state(),
            "record": list(self._record),
            "best_recipe": self._best_recipe,
            "latest": self._latest.get_state(),
            "fits": self._fits,
            "sizes": list(self._sizes),
            "attempts": list(self._attempts),
            "routes": [
                {"task": task, "actions": list(map(key_to_json, route)), "wide": wide}
                for task, (route, wide) in sorted(self._routes.items())
            ],
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        self.best, self._latest = (Posterior.from_state(state[key]) for key in ("best", "latest"))
        self._record, self._best_recipe = list(state["record"]), state["best_recipe"]
        self._fits, self._sizes = state["fits"], list(state["sizes"])
        self._attempts = list(state["attempts"])
        self._routes = {
            entry["task"]: _Found(list(map(key_from_json, entry["actions"])), entry["wide"])
            for entry in state["routes"]
        }
        self.scorer, self._studies = Scorer(self.best), {}


def _goal_count(env: Any, state: State) -> Posterior:
    """A score of 1 for each edge of the kinds that stand for unmet goals."""
    labels = env.state_graph(state).labels
    columns: dict[Any, int] = {}
    for edge in env.unmet_goals(state):
        kind = edge_names(labels, edge)[0]
        feature = ("vertex", kind) if edge[0] == edge[1] else ("edge", kind, ANY, ANY)
        columns.setdefault(feature, len(columns))
    return Posterior(columns, np.ones(len(columns)), np.zeros((0, len(columns))))

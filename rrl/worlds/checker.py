"""Tries an environment as the agents would, and says what it lacks."""

import contextlib
import copy
import io
import itertools
import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral, Real

import numpy as np

from rrl import model_file
from rrl import protocols as can
from rrl.agents.base import Transition
from rrl.circuit import Circuit
from rrl.errors import InputError
from rrl.features.base import edited
from rrl.graph import ActionGraphs, Graph, GraphEdit, label_parts
from rrl.limits import LimitError, limited
from rrl.protocols import Action, Env, Relational, State, has, missing
from rrl.runs.episodes import play
from rrl.worlds import contract
from rrl.worlds.wrappers import world_of

EPISODES, STEPS, ACTIONS = 3, 30, 200  # how much is tried

GROUNDING_SECONDS = 1  # a circuit that takes longer goes unchecked
_USES = {
    can.Guided: "guided episodes",
    can.KnownOptimum: "the score `optimal`",
    can.OneStepModel: "the transfer agent",
}


def check_env(env: Env, seed: int = 0) -> list[str]:
    """Raise `InputError` at the first fault that would spoil learning, in a few random episodes.

    Returns a line for each optional ability that the environment does not have.
    """
    contract.reset(env, seed=seed)
    world = world_of(env)
    for number in range(seed, seed + EPISODES):
        if _episode(env, number, thorough=True) != _episode(env, number, thorough=False):
            raise InputError(
                "two episodes with one seed differ: call super().reset(seed=seed), draw only from"
                " self.np_random, and make equal states compare equal"
            )
    contract.check_reset(env, seed)
    state = world.state
    if has(world, can.Groundable):
        with contextlib.suppress(LimitError), limited(GROUNDING_SECONDS):
            _check_circuit(world.circuit(state), state)
    if has(world, can.TaskSet):
        _check_tasks(env, world, seed)
    if has(world, can.Saved):
        _need(isinstance(saved := world.saved(), dict), "saved must return a dict")
        model_file.write(io.BytesIO(), {"saved()": saved})
    return [
        f"{use}: needs {', '.join(lacking)}"
        for ability, use in _USES.items()
        if (lacking := missing(world, ability))
    ]


def _episode(env: Env, seed: int, thorough: bool) -> list[Transition]:
    contract.reset(env, seed=seed)
    world, rng = world_of(env), np.random.default_rng(seed)
    hashes = {}

    def policy(state: State) -> Action | None:
        hashes[id(state)] = _hash(state, "the state")
        actions = list(itertools.islice(world.legal_actions(state), ACTIONS))
        if thorough and actions:
            _check_choice(world, state, actions, copy.deepcopy(rng))
        return actions[rng.integers(len(actions))] if actions else None

    steps = []
    # Instant steps count too, so that the check stays short.
    for step in itertools.islice(play(env, policy, STEPS), 4 * STEPS):
        unchanged = hash(step.state) == hashes[id(step.state)]
        _need(unchanged, "step changed the old state in place; make a new state instead")
        if thorough:
            _check_step(world, step)
        steps.append(step)
    return steps


def _check_choice(
    world: Relational, state: State, actions: list[Action], rng: np.random.Generator
) -> None:
    graphs = []
    for action in actions:
        _hash(action, "an action")
        graphs.append(graph := _graph(world.encode(state, action), "encode"))
        same = graph == world.encode(state, action)
        _need(same, "encode gives two different graphs for one state and action")
    _need(len(set(actions)) == len(actions), "legal_actions lists an action twice")
    if has(world, can.Guided):
        _check_legal(world, state, [world.guide(state, rng)], "guide chose")
    if has(world, can.Batched):
        _check_batch(world.action_graphs(state), graphs, len(list(world.legal_actions(state))))
    if has(world, can.HasLanguages):
        for name, language in world.languages.items():
            result = language(graphs[0])
            pair = isinstance(result, tuple) and len(result) == 2
            _need(pair, f"the language {name!r} must return (named vertices, facts)")
    if has(world, can.HasDistances):
        for name, distance in world.distances.items():
            matrix = np.asarray(distance(graphs[:1], graphs[:3]), float)
            fits = matrix.shape == (1, len(graphs[:3])) and np.all(matrix >= 0)
            _need(fits, f"the distance {name!r} must return a matrix of numbers from 0 up")


def _check_batch(batch: ActionGraphs, graphs: Sequence[Graph], actions: int) -> None:
    _need(isinstance(batch, ActionGraphs), "action_graphs must return an ActionGraphs")
    count = batch.values.shape[2] if batch.marks is None else len(np.unique(batch.marks[:, 0]))
    _need(count == actions, f"action_graphs holds {count} graphs for {actions} legal actions")
    for position, ours in enumerate(graphs):
        theirs = batch.graph(position)
        names = ours.numbers.keys()
        agree = (
            _as_sets(ours) == _as_sets(theirs)
            and names == theirs.numbers.keys()
            and all(np.allclose(ours.numbers[n], theirs.numbers[n]) for n in names)
        )
        _need(agree, f"action_graphs and encode disagree on the action at position {position}")


def _as_sets(graph: Graph) -> object:
    edges = Counter((u, v, *label_parts(label)) for u, v, label in graph.edges)
    return [set(label_parts(label)) for label in graph.labels], edges


def _check_step(world: Relational, step: Transition) -> None:
    state, action = step.state, step.action
    if has(world, can.Described):
        _need(isinstance(world.describe(state, action), str), "describe must return text")
    if has(world, can.Named):
        names, count = can.names_of(world, state, action), len(world.encode(state, action).labels)
        fits = isinstance(names, Mapping) and all(vertex in range(count) for vertex in names)
        _need(fits, "name_vertices must return a dict whose keys are vertices of the graph")
    if has(world, can.Costed):
        cost = world.cost(state, action)
        finite = isinstance(cost, Real) and math.isfinite(cost)
        _need(finite, f"cost must return a finite number, not {cost!r}")
    if has(world, can.KnownOptimum):
        steps = world.optimal_steps(state)
        whole = steps is None or (isinstance(steps, Real) and steps >= 0)
        _need(whole, f"optimal_steps must return a number from 0 up, or None, not {steps!r}")
    if has(world, can.HasGoal) and world.is_goal(step.next_state) and has(world, can.OneStepModel):
        _need(step.terminated, "is_goal holds in a state where step did not terminate")
    if has(world, can.OneStepModel):
        _check_model(world, step)
    elif has(world, can.Symmetric):
        _check_legal(world, state, world.distinct_actions(state), "distinct_actions lists")
    if has(world, can.Searchable):
        _check_search(world, step)


def _check_model(world: can.OneStepModel, step: Transition) -> None:
    state = step.state
    agree = world.successor(state, step.action) == step.next_state
    _need(agree, f"successor and step disagree on the action {step.action!r}")
    graph = _graph(world.state_graph(state), "state_graph")

    def after(action: Action) -> Hashable:
        return _shape(_graph(world.state_graph(world.successor(state, action)), "state_graph"))

    shapes = {a: after(a) for a in itertools.islice(world.legal_actions(state), ACTIONS)}
    if has(world, can.Editable):
        for action, shape in shapes.items():
            agree = _shape(_edited(graph, world.edit(state, action), "edit")) == shape
            _need(agree, f"edit and successor disagree on the action {action!r}")
    if has(world, can.Symmetric):
        distinct = list(itertools.islice(world.distinct_actions(state), ACTIONS))
        _check_legal(world, state, distinct, "distinct_actions lists")
        covered = {shapes[a] if a in shapes else after(a) for a in distinct}
        for action, shape in shapes.items():
            stands_in = shape in covered or len(distinct) == ACTIONS
            _need(stands_in, f"distinct_actions has no action that is equivalent to {action!r}")


def _check_search(world: can.Searchable, step: Transition) -> None:
    before, after = step.state, step.next_state
    _need(world.is_legal(before, step.action), f"is_legal refuses the legal {step.action!r}")
    if world.is_legal(after, step.action):
        _check_legal(world, after, [step.action], "is_legal allows")
    _check_legal(world, after, world.new_actions(before, after), "new_actions lists")
    old, new = world.state_graph(before), world.state_graph(after)
    shown = set(world.unmet_goals(before)) <= set(old.edges)
    _need(shown, "unmet_goals lists an edge that state_graph does not have")
    agree = _shape(_edited(old, world.edit_between(before, after), "edit_between")) == _shape(new)
    _need(agree, "edit_between and state_graph disagree")


def _check_tasks(env: Env, world: can.TaskSet, seed: int) -> None:
    sizes = list(world.task_sizes)
    whole = sizes and all(isinstance(size, Integral) for size in sizes)
    _need(whole, "task_sizes must list a whole number for each task")
    for task in (0, len(sizes) - 1):
        contract.reset(env, seed=seed, options={"task": task})
        if has(world, can.Searchable):
            _need(world.start(task) == world.state, f"start and reset disagree on task {task}")


def _check_circuit(circuit: Circuit, state: State) -> None:
    _need(isinstance(circuit, Circuit), "circuit must return an rrl.circuit.Circuit")
    nodes, atoms = len(circuit.conjunctive), len(circuit.strata)
    fits = len(circuit.owners) == nodes > circuit.goal >= 2 * atoms == 2 * len(circuit.truth(state))
    fits &= bool(np.isin(circuit.wires, range(nodes)).all())
    _need(fits, "the arrays of circuit disagree on the numbers of nodes and atoms")


def _check_legal(world: Relational, state: State, actions: Iterable[Action], claim: str) -> None:
    legal = list(world.legal_actions(state))
    for action in itertools.islice(actions, ACTIONS):
        _need(action in legal, f"{claim} {action!r}, which is not a legal action")


def _edited(graph: Graph, edit: object, method: str) -> Graph:
    if not isinstance(edit, GraphEdit):
        raise InputError(f"{method} must return an rrl.GraphEdit, not {type(edit).__name__}")
    try:
        return edited(graph, edit)
    except KeyError as error:
        raise InputError(f"{method} leaves an edge at the absent vertex {error}") from None


def _shape(graph: Graph) -> Hashable:
    """Equal for isomorphic graphs and seldom for others, by three rounds of colour refinement."""
    colours = list(map(hash, graph.labels))
    for _ in range(3):
        finer = list(colours)
        for u, v, label in graph.edges:
            finer[u] += hash((label, "to", colours[v]))
            finer[v] += hash((label, "from", colours[u]))
        colours = finer
    return tuple(sorted(colours))


def _graph(graph: object, method: str) -> Graph:
    if not isinstance(graph, Graph):
        raise InputError(f"{method} must return an rrl.Graph, not {type(graph).__name__}")
    return graph


def _hash(value: object, what: str) -> int:
    try:
        return hash(value)
    except TypeError as error:
        raise InputError(f"{what} must be hashable, like a tuple or frozenset: {error}") from None


def _need(holds: object, fault: str) -> None:
    if not holds:
        raise InputError(fault)

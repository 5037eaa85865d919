"""An environment's relational members, as seen through its Gymnasium wrappers."""

import functools
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NoReturn

import numpy as np

from rrl.errors import InputError
from rrl.protocols import ABILITIES, Action, Relational, State, defines, members, require

log = logging.getLogger(__name__)

_MEMBERS = frozenset(name for each in (Relational, *ABILITIES) for name in members(each))

# A member of an inner layer knows nothing of what an outer layer makes of those it follows from.
_FOLLOWS_FROM = {
    "action_graphs": ("legal_actions", "encode"),
    "guide": ("legal_actions",),
    "optimal_steps": ("legal_actions", "successor", "is_goal"),
    "distinct_actions": ("legal_actions", "successor", "state_graph"),
    "circuit": ("legal_actions", "successor", "is_goal"),
    "is_legal": ("legal_actions",),
    "new_actions": ("legal_actions",),
    "edit": ("successor", "state_graph"),
    "edit_between": ("state_graph",),
    "unmet_goals": ("state_graph",),
    "name_vertices": ("encode", "state_graph"),
    "languages": ("encode",),
    "distances": ("encode",),
}
_WITHOUT_STATES = frozenset({"task_sizes", "saved", "languages", "distances"})
_WITHOUT_ACTIONS = _WITHOUT_STATES | {
    *("state", "is_goal", "state_graph", "optimal_steps", "start", "unmet_goals", "edit_between")
}


def world_of(env: object, purpose: str = "learning") -> Relational:
    """Each member comes from the outermost layer that has it, as in `get_wrapper_attr`."""
    from gymnasium import ActionWrapper

    *wrappers, core = layers = layers_of(env)
    own = [_declared(x.__class__) | _MEMBERS.intersection(vars(x)) for x in wrappers]
    translator = next((i for i, x in enumerate(wrappers) if isinstance(x, ActionWrapper)), None)
    if translator is None and not any(own):
        return require(core, Relational, purpose)

    own.append(frozenset(name for name in _MEMBERS if defines(core, name)))
    depths = {name: depth for depth in reversed(range(len(own))) for name in own[depth]}
    unfit = _of_other_states(layers, own, depths)
    if translator is not None:
        unfit |= _of_other_actions(layers, translator, depths)
    stale = {
        name
        for name in depths.keys() & _FOLLOWS_FROM.keys() - unfit
        if any(depths.get(source, len(own)) < depths[name] for source in _FOLLOWS_FROM[name])
    }
    owners = {name: layers[depth] for name, depth in depths.items() if name not in unfit}
    outermost = layers[min(depths.values(), default=-1)]
    view = _view_class(type(outermost).__name__, "state" in owners)
    return require(view(owners, stale), Relational, purpose)


def layers_of(env: object) -> list[Any]:
    """The wrappers from the outermost inwards, and then the environment itself."""
    from gymnasium import Wrapper

    layers = []
    while isinstance(env, Wrapper):
        layers.append(env)
        env = env.env
    return [*layers, getattr(env, "unwrapped", env)]


@functools.cache
def _declared(wrapper: type) -> frozenset[str]:
    return frozenset(name for name in _MEMBERS if hasattr(wrapper, name))


def _of_other_actions(
    layers: Sequence[object], translator: int, depths: Mapping[str, int]
) -> set[str]:
    """The members inside an `ActionWrapper` that speak of actions."""
    inside = {name for name, depth in depths.items() if depth > translator} - _WITHOUT_ACTIONS
    for name in members(Relational):
        if name in inside:
            raise InputError(
                f"the ActionWrapper {type(layers[translator]).__name__} changes the actions that"
                f" step takes, but {name} of {type(layers[depths[name]]).__name__} speaks of the"
                " unchanged ones; remove that wrapper, or define legal_actions and encode on it"
                " or outside it"
            )
    return inside


def _of_other_states(
    layers: Sequence[Any], own: Sequence[Set[str]], depths: Mapping[str, int]
) -> set[str]:
    """The optional members inside a wrapper whose `state` is of another type than theirs."""
    from gymnasium.error import ResetNeeded

    holders = [depth for depth, names in enumerate(own) if "state" in names]
    try:
        if len(holders) < 2 or isinstance(layers[holders[0]].state, type(layers[holders[1]].state)):
            return set()
    except (AttributeError, ResetNeeded):  # there is no state before the first reset
        return set()
    inside = {name for name, depth in depths.items() if depth > holders[0]}
    return inside - _WITHOUT_STATES - set(members(Relational))


class _View:
    """The members of several layers on one object. Stale ones give way to plain ones, or go."""

    def __init__(self, owners: Mapping[str, Any], stale: Set[str]) -> None:
        self._owners, self._stale, self._warned = owners, stale, False

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_owners", ()):
            raise AttributeError(name)
        if name in self._stale:
            return object.__getattribute__(self, f"_plain_{name}")
        return getattr(self._owners[name], name)

    def _plain_distinct_actions(self, state: State) -> Iterable[Action]:
        yield from self.legal_actions(state)

    def _plain_is_legal(self, state: State, action: Action) -> bool:
        return action in self.legal_actions(state)

    def _plain_new_actions(self, before: State, after: State) -> Iterable[Action]:
        legal = set(self.legal_actions(after))
        return [a for a in self._owners["new_actions"].new_actions(before, after) if a in legal]

    def _plain_guide(self, state: State, rng: np.random.Generator) -> Action:
        advice, legal = self._owners["guide"].guide(state, rng), list(self.legal_actions(state))
        if advice in legal:
            return advice
        if not self._warned:
            self._warned = True
            log.warning(
                "the guide of %s chooses moves that %s forbids, and random legal moves are played"
                " in their place; define guide on that wrapper to choose better ones",
                *self._names("guide", "legal_actions"),
            )
        return legal[rng.integers(len(legal))] if legal else None

    @property
    def _plain_languages(self) -> Mapping[str, NoReturn]:
        return _Misreading("languages", *self._names("languages", "encode"))

    @property
    def _plain_distances(self) -> Mapping[str, NoReturn]:
        return _Misreading("distances", *self._names("distances", "encode"))

    def _names(self, *names: str) -> list[str]:
        return [type(self._owners[name]).__name__ for name in names]


class _Misreading(Mapping[str, NoReturn]):
    """In place of languages or distances that were written for other graphs: none, and why."""

    def __init__(self, member: str, owner: str, encoder: str) -> None:
        self._reason = (
            f"the {member} of {owner} read its own graphs, and {encoder} encodes others;"
            f" define {member} on that wrapper, or use the default, which reads any graph"
        )

    def __getitem__(self, name: str) -> NoReturn:
        raise InputError(f"cannot use {name!r}: {self._reason}")

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


@functools.cache
def _view_class(name: str, has_state: bool) -> type[_View]:
    """Messages name a world by its class, and `has` finds `state` there even before a reset."""
    state = {"state": property(lambda view: view._owners["state"].state)} if has_state else {}
    return type(name, (_View,), state)

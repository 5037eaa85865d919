"""What regressors take from outside: batches of graphs, and functions that environments name."""

from collections.abc import Iterable
from typing import Any

from rrl.errors import InputError, unknown
from rrl.graph import Graph, as_graph


def checked_graphs(xs: Iterable[Any]) -> list[Graph]:
    if isinstance(xs, Graph | str) or hasattr(xs, "is_directed"):
        raise TypeError("pass a list, even of one graph: [x], not x")
    return list(map(as_graph, xs))


def supplied(env: Any, kind: str, name: str, default: str) -> Any:
    """The entry `name` of the environment's `languages` or `distances`."""
    offered = getattr(getattr(env, "unwrapped", env), f"{kind}s", {})
    if name not in offered:
        raise unknown(kind, name, [default, *offered])
    return offered[name]


def unattached(kind: str, name: str) -> InputError:
    return InputError(f"the {kind} {name!r} comes from an environment: call attach(env) first")

"""The blocks world's language for TG: `on`, `above`, heights and counts, read from a graph."""

from itertools import combinations
from typing import Any, NamedTuple

from rrl.graph import Graph

ON, ACTION, FLOOR, CLEAR = (frozenset({name}) for name in ("on", "action", "floor", "clear"))


class Scene(NamedTuple):
    """A graph of a state and a move, read back into stacks of its vertices."""

    stacks: list[list[int]]  # top first
    roles: dict[str, int]  # Floor, Moved, Target and, with goal pairs, A and B for on(A, B)
    unmet: int  # goal pairs


def read_scene(graph: Graph) -> Scene:
    """Of several goal pairs, A and B are the unmet one that is lowest in its goal tower."""
    labels = graph.labels
    clear = labels.index(CLEAR)
    below, wanted, tops, roles = {}, {}, [], {}
    for u, v, label in graph.edges:
        if u == clear:
            tops.append(v)
        elif label == ON:
            below[u] = v
        elif label == ACTION:
            roles["Moved"], roles["Target"] = u, v
        else:
            wanted[u] = v
    unmet = [block for block in wanted if below[block] != wanted[block]]
    if wanted:
        upper = min(unmet or wanted, key=lambda block: len(_chain(block, wanted)))
        roles["A"], roles["B"] = upper, wanted[upper]
    stacks = [_chain(top, below) for top in tops]
    roles["Floor"] = below[stacks[0][-1]]
    return Scene(stacks, roles, len(unmet))


def _chain(block: int, below: dict[int, int]) -> list[int]:
    """A block and those under it, top first."""
    chain = []
    while block in below:
        chain.append(block)
        block = below[block]
    return chain


def blocks_language(graph: Graph) -> tuple[dict[str, int], dict[str, Any]]:
    """`height` counts a block and those under it; `load` counts the blocks over it."""
    stacks, roles, unmet = read_scene(graph)
    height, load = [0] * len(graph.labels), [0] * len(graph.labels)
    on: set[tuple[int, int]] = set()
    for stack in stacks:
        on.update(zip(stack, [*stack[1:], roles["Floor"]], strict=True))
        for depth, block in enumerate(stack):
            height[block], load[block] = len(stack) - depth, depth
    return roles, {
        "clear": {stack[0] for stack in stacks},
        "on": on,
        "above": {pair for stack in stacks for pair in combinations(stack, 2)},
        "height": height,
        "load": load,
        "blocks": len(on),
        "stacks": len(stacks),
        "unmet": unmet,
    }


LANGUAGES = {"blocks": blocks_language}

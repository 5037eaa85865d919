"""The fewest moves to a goal, and a guide that plays them."""

import functools
from collections import deque

import numpy as np

from rrl_envs.blocks.world import FLOOR, Move, World

SEARCH_BUDGET = 200_000  # blocks looked at, over all the states of one search


def optimal_steps(world: World) -> int | None:
    """None where several goal pairs need more search than the budget allows."""
    if world.goal == "stack":
        return world.size - max(map(len, world.stacks))
    if world.goal == "unstack":
        return world.size - len(world.stacks)
    if len(world.pairs) > 1 or world.pairs[0][1] == FLOOR:
        return _search(world)
    if world.is_goal():
        return 0
    # Every block above either of the pair moves away, and then the pair is joined.
    a, b = world.pairs[0]
    lowest = (
        (stack, min(stack.index(x) for x in (a, b) if x in stack))
        for stack in world.stacks
        if a in stack or b in stack
    )
    return 1 + sum(len(stack) - 1 - place for stack, place in lowest)


def guide(world: World, rng: np.random.Generator) -> Move:
    """A random optimal move, or a sensible one where the optimum is unknown."""
    if world.goal == "on":
        final, detours = _useful_moves(world)
        moves = final or _best(world, detours)
    else:
        moves = _best(world, list(world.moves()))
    moves = moves or list(world.moves())  # at the goal, no move is useful
    return moves[rng.integers(len(moves))]


def _best(world: World, moves: list[Move]) -> list[Move]:
    steps = [optimal_steps(world.after(move)) for move in moves]
    fewest = min((count for count in steps if count is not None), default=None)
    return [move for move, count in zip(moves, steps, strict=True) if count == fewest]


def _misplaced(world: World) -> set[int]:
    """Blocks that must move: on the wrong support, in another's place, or above such a block."""
    target_of = dict(world.pairs)
    wanted_on = {target: block for block, target in world.pairs if target != FLOOR}
    misplaced: set[int] = set()
    for stack in world.stacks:
        for place, (below, block) in enumerate(zip((FLOOR, *stack), stack, strict=False)):
            if target_of.get(block, below) != below or wanted_on.get(below, block) != block:
                misplaced.update(stack[place:])
                break
    return misplaced


def _useful_moves(world: World) -> tuple[list[Move], list[Move]]:
    """Moves that put a block where it can stay, and detours by way of the floor.

    Some shortest plan makes a move of the first kind whenever there is one, and else a detour.
    """
    target_of, misplaced = dict(world.pairs), _misplaced(world)
    ready = {FLOOR} | {stack[-1] for stack in world.stacks} - misplaced
    final, detours = [], []
    for stack in world.stacks:
        if (block := stack[-1]) in misplaced:
            if (target := target_of.get(block, FLOOR)) in ready:
                final.append((block, target))
            elif len(stack) > 1:
                detours.append((block, FLOOR))
    return final, detours


@functools.lru_cache(maxsize=4096)
def _search(start: World) -> int | None:
    """A* over useful moves, with the number of misplaced blocks as its heuristic.

    A final move keeps the estimate and a detour raises it by one, so a deque is the priority queue.
    """
    frontier, seen = deque([(start, 0)]), set()
    budget = SEARCH_BUDGET // start.size
    while budget > 0:
        world, steps = frontier.popleft()
        if world in seen:
            continue
        seen.add(world)
        budget -= 1
        final, detours = _useful_moves(world)
        if final:
            frontier.appendleft((world.after(final[0]), steps + 1))
        elif detours:
            frontier.extend((world.after(move), steps + 1) for move in detours)
        else:
            return steps
    return None

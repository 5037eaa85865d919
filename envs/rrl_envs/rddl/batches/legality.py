"""Which actions are legal, as nodes, where that needs no search."""

from collections import defaultdict
from collections.abc import Iterator

from rrl_envs.rddl.batches.circuit import ONE, Circuit
from rrl_envs.rddl.batches.kernel import Op
from rrl_envs.rddl.batches.rules import Rules

RISES, FALLS = 1, 2  # bits: what adding an action may do to a node


def legal_nodes(rules: Rules) -> list[int] | None:
    """For each action, if adding an action can only break the constraints."""
    c = rules.circuit
    if _trend(c, rules.constraint, set(rules.flags)) & RISES:
        return None
    parts, rivals = defaultdict(list), defaultdict(list)
    for part in set(_conjuncts(c, rules.constraint)):
        for node in c.below([part]):
            parts[node].append(part)
    places = rules.choices.places[1:].tolist()
    for flag, place in zip(rules.flags, places, strict=True):
        rivals[place].append(flag)
    legal, open_ = [rules.constraint], c.all([rules.constraint, rules.room])
    for flag, place in zip(rules.flags, places, strict=True):
        unset = c.negated(c.any(rivals[place]))
        legal.append(c.all([open_, unset, *c.substituted(parts[flag], {flag: ONE})]))
    return legal


def _conjuncts(circuit: Circuit, node: int) -> Iterator[int]:
    op, operands, _ = circuit.nodes[node]
    if op == Op.MIN:
        for operand in operands:
            yield from _conjuncts(circuit, operand)
    else:
        yield node


def _trend(circuit: Circuit, root: int, flags: set[int]) -> int:
    trends: dict[int, int] = {}
    for node in circuit.below([root]):
        op, operands, _ = circuit.nodes[node]
        trends[node] = RISES if node in flags else 0
        for at, operand in enumerate(operands):
            same = trends[operand]
            opposite = (0, FALLS, RISES, RISES | FALLS)[same]
            if op in (Op.ADD, Op.MIN, Op.MAX) or (op, at) in (
                (Op.SUB, 0),
                (Op.LESS, 1),
                (Op.AT_MOST, 1),
            ):
                trends[node] |= same
            elif op in (Op.SUB, Op.LESS, Op.AT_MOST):
                trends[node] |= opposite
            else:
                trends[node] |= same | opposite
    return trends[root]

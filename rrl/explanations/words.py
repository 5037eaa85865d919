"""Explanations as text. `top` bounds the length of every list."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rrl.agents.base import Agent
from rrl.agents.transfer import TransferAgent
from rrl.explanations.decision import Decision
from rrl.graph import Graph, Label, label_text
from rrl.regressors import TG


def model_text(agent: Agent, top: int) -> str:
    """What the agent has learnt, whatever the state."""
    regressor = getattr(agent, "regressor", None)
    if isinstance(agent, TransferAgent):
        return _patterns(agent, top)
    if regressor is None:
        return "This agent has no model: all moves tie."
    if isinstance(regressor, TG):
        return f"The value of a move follows these rules.\n\n{regressor.rules()}"
    return f"The value of a move comes from {agent.examples:,} stored examples."


def decision_text(agent: Agent, env: Any, decision: Decision, top: int) -> str:
    """The moves, and why the first is best."""
    rows = [[f"{m.value:.3f}", _spread(m.std), m.name] for m in decision.moves]
    parts = ["Moves, best first.", _table(["value", "std", "move"], rows, top)]
    if isinstance(agent, TransferAgent):
        parts += _contrast(agent, env, decision, top)
    if decision.examples:
        parts += _examples(decision, top)
    return "\n\n".join(parts)


def _patterns(agent: TransferAgent, top: int) -> str:
    posterior = agent.posterior
    if not posterior.columns:
        return "This agent has learnt no pattern yet: all moves tie."
    stds = posterior.std(np.eye(len(posterior.columns)))
    rows = [
        [f"{posterior.mean[i]:+.3f}", _spread(stds[i]), agent.feature_map.describe(key)]
        for key, i in sorted(posterior.columns.items(), key=lambda c: -abs(posterior.mean[c[1]]))
    ]
    opening = "The policy moves to where the weighted sum of these features is lowest."
    if any(")+" in words for *_, words in rows):
        opening += "\n(-e-> v)+ is one or more steps along an edge e to a vertex v."
    return f"{opening}\n\n{_table(['weight', 'std', 'feature'], rows, top)}"


def _contrast(agent: TransferAgent, env: Any, decision: Decision, top: int) -> Iterator[str]:
    """The features that set the best move apart from the first clearly worse one."""
    best = decision.moves[0]
    worse = next((m for m in decision.moves if round(m.value - best.value, 2) < 0), None)
    if worse is None:
        return
    if env.is_goal(env.successor(env.state, best.action)):
        yield f"{best.name} reaches the goal."
        return
    ours, theirs = agent.rows(env, env.state, [best.action, worse.action])
    gains = (theirs - ours) * agent.posterior.mean
    rows = [
        [f"{gains[i]:+.3f}", f"{ours[i]:g}", f"{theirs[i]:g}", agent.feature_map.describe(key)]
        for key, i in sorted(agent.posterior.columns.items(), key=lambda c: -abs(gains[c[1]]))
        if gains[i]
    ]
    yield f"Why {best.name} (best) rather than {worse.name} (other)."
    yield _table(["gain", "best", "other", "feature"], rows, top)


def _examples(decision: Decision, top: int) -> Iterator[str]:
    yield f"The graph of {decision.moves[0].name}:"
    yield textwrap.indent(graph_text(decision.graph), "  ")
    yield "Its value is the sum of weight times target over the stored examples."
    rows = [[f"{e.weight:+.3f}", f"{e.target:.3f}", graph_text(e.graph)] for e in decision.examples]
    yield _table(["weight", "target", "example"], rows, top)


def graph_text(graph: Graph) -> str:
    """Every edge once, joined into walks. Vertices that share a label are numbered.

    >>> print(graph_text(Graph("abb", [(1, 2, "e"), (0, 1, "e"), (0, 2, "f")])))
    a -e-> b#1 -e-> b#2
    a -f-> b#2
    """
    shared, seen, names = Counter(graph.labels), Counter[Label](), []
    for label in graph.labels:
        seen[label] += 1
        names.append(label_text(label) + (f"#{seen[label]}" if shared[label] > 1 else ""))
    leaving: list[list[tuple[int, Label]]] = [[] for _ in names]
    for source, target, label in reversed(graph.edges):
        leaving[source].append((target, label))
    entering = Counter(target for _, target, _ in graph.edges)
    walks = [name for v, name in enumerate(names) if not leaving[v] and not entering[v]]
    for start in sorted(range(len(names)), key=entering.__getitem__):
        while leaving[start]:
            vertex, words = start, [names[start]]
            while leaving[vertex]:
                vertex, label = leaving[vertex].pop()
                words.append(f"-{label_text(label)}-> {names[vertex]}")
            walks.append(" ".join(words))
    return "\n".join(walks)


def _spread(std: float | None) -> str:
    return "" if std is None else f"{std:.3f}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], top: int) -> str:
    """Numbers to the right and a last column of words. Empty columns are left out."""
    columns = [column for column in zip(header, *rows[:top], strict=True) if any(column[1:])]
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns[:-1]]
    lines = []
    for *numbers, words in zip(*padded, *columns[-1:], strict=True):
        start = "  ".join(["", *numbers, ""])
        lines.append(start + words.replace("\n", "\n" + " " * len(start)))
    if len(rows) > top:
        lines.append(f"  and {len(rows) - top:,} more")
    return "\n".join(lines)

"""A domain and a problem as they were read. Terms are names; a variable's starts with "?"."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

Variables: TypeAlias = dict[str, frozenset[str]]  # each with the types that it may have

EQUALS = "="


@dataclass(frozen=True)
class Literal:
    predicate: str
    terms: tuple[str, ...]
    positive: bool = True


@dataclass(frozen=True)
class Junction:
    """`and` if `every`, else `or`."""

    every: bool
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Quantified:
    """`forall` if `every`, else `exists`."""

    every: bool
    variables: Variables
    body: Condition


Condition: TypeAlias = Literal | Junction | Quantified  # only literals are ever negated

TRUE = Junction(True, ())


@dataclass(frozen=True)
class Effect:
    """A literal that is made true for every value of the variables that meets the condition."""

    literal: Literal
    variables: Variables
    condition: Condition


@dataclass(frozen=True)
class Schema:
    name: str
    parameters: Variables
    precondition: Condition
    effects: tuple[Effect, ...]
    costs: tuple[float | Literal, ...]  # numbers and functions, to be added up


@dataclass(frozen=True)
class Domain:
    name: str
    text: str
    types: dict[str, frozenset[str]]  # each with itself and all its supertypes
    constants: dict[str, frozenset[str]]
    predicates: dict[str, int]  # each with its arity
    functions: dict[str, int]
    schemas: tuple[Schema, ...]


@dataclass(frozen=True)
class Problem:
    objects: dict[str, frozenset[str]]  # the domain's constants first
    facts: list[tuple[str, ...]]  # (predicate, *objects)
    values: dict[tuple[str, ...], float]  # by (function, *objects)
    goal: Condition
    has_costs: bool


def negated(condition: Condition) -> Condition:
    if isinstance(condition, Literal):
        return Literal(condition.predicate, condition.terms, not condition.positive)
    if isinstance(condition, Junction):
        return Junction(not condition.every, tuple(map(negated, condition.parts)))
    return Quantified(not condition.every, condition.variables, negated(condition.body))


def conjuncts(condition: Condition) -> list[Condition]:
    if isinstance(condition, Junction) and condition.every:
        return [inner for part in condition.parts for inner in conjuncts(part)]
    return [condition]


def literals(condition: Condition) -> Iterator[Literal]:
    if isinstance(condition, Literal):
        yield condition
    else:
        for part in condition.parts if isinstance(condition, Junction) else [condition.body]:
            yield from literals(part)


def terms(condition: Condition) -> list[str]:
    return list(dict.fromkeys(term for literal in literals(condition) for term in literal.terms))

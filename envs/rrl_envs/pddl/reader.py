"""Reads a domain or a problem whole, or refuses it with file, line and cause."""

import itertools
import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from rrl.errors import unknown
from rrl_envs.pddl.model import (
    EQUALS,
    TRUE,
    Condition,
    Domain,
    Effect,
    Junction,
    Literal,
    Problem,
    Quantified,
    Schema,
    Variables,
    conjuncts,
    negated,
)
from rrl_envs.pddl.syntax import Form

MAX_CONJUNCTS = 200  # of an action's condition, and variables in one list: each is a step of a join

_OBJECT = frozenset({"object"})
_UNSUPPORTED = {
    **dict.fromkeys([":derived", ":axiom"], "derived predicates"),
    ":durative-action": "durative actions",
    **dict.fromkeys([":process", ":event"], "processes and events"),
    ":constraints": "trajectory constraints",
    "preference": "preferences",
    **dict.fromkeys(["<", "<=", ">", ">="], "numeric conditions"),
    **dict.fromkeys(["assign", "decrease", "scale-up", "scale-down"], "numeric effects"),
    **dict.fromkeys(["oneof", "probabilistic"], "nondeterministic effects"),
}


def kind_of(definition: Form) -> str:
    """Whether this defines a "domain" or a "problem"."""
    return definition.form(1, "(domain NAME) or (problem NAME)").head


def read_domain(definition: Form) -> Domain:
    keywords = ":requirements :types :constants :predicates :functions :action"
    name, sections = _sections(definition, "domain", keywords.split())
    names = _Names(_types(sections[":types"]))
    names.declare_objects(sections[":constants"])
    for section in sections[":predicates"]:
        for form in section.forms(1, "a predicate"):
            names.declare(form, names.predicates)
    for section in sections[":functions"]:
        for form, kind in _typed(section, 1, frozenset({"number"})):
            if not isinstance(form, Form) or kind != {"number"}:
                raise section.error("object fluents are not supported; write (name ...) - number")
            names.declare(form, names.functions)
    schemas: dict[str, Schema] = {}
    for form in sections[":action"]:
        schema = names.schema(form)
        if schemas.setdefault(schema.name, schema) is not schema:
            raise form.error(f"action {schema.name!r} is defined twice")
    if not schemas:
        raise definition.error("the domain has no action")
    declared = names.types, names.objects, names.predicates, names.functions
    return Domain(name, definition.source.text, *declared, tuple(schemas.values()))


def read_problem(definition: Form, domain: Domain) -> Problem:
    keywords = ":domain :requirements :objects :init :goal :metric :length"
    _, sections = _sections(definition, "problem", keywords.split())
    for keyword in (":domain", ":goal"):
        if len(sections[keyword]) != 1:
            raise definition.error(f"a problem needs exactly one ({keyword} ...)")
        sections[keyword][0].expect(1)
    if (name := sections[":domain"][0].word(1, "a name")) != domain.name:
        raise sections[":domain"][0].error(f"this is a problem of {name!r}, not {domain.name!r}")
    names = _Names(domain.types, dict(domain.constants), domain.predicates, domain.functions)
    names.declare_objects(sections[":objects"])
    facts, values = [], {}
    for form in (form for section in sections[":init"] for form in section.forms(1, "a fact")):
        if form.head == EQUALS:
            form.expect(2)
            function = names.function(form.form(1, "a function"), {})
            values[function.predicate, *function.terms] = _number(form, 2)
        elif form.head == "not":  # what is not listed is false anyway
            names.condition(form, {})
        elif form.head == "at" and isinstance(form[-1], Form):
            raise form.error("timed initial literals are not supported")
        else:
            facts.append((form.head, *names.terms(form, "predicate", names.predicates, {})))
    goal = names.condition(sections[":goal"][0].form(1, "a goal"), {})
    has_costs = any(_minimises_cost(metric) for metric in sections[":metric"])
    return Problem(names.objects, facts, values, goal, has_costs)


@dataclass
class _Names:
    """What has been declared. A `scope` renames variables, so that none hides another."""

    types: dict[str, frozenset[str]]
    objects: dict[str, frozenset[str]] = field(default_factory=dict)
    predicates: dict[str, int] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    serial: Iterator[int] = field(default_factory=itertools.count)

    def typed(self, form: Form, start: int, variables: bool) -> list[tuple[str, frozenset[str]]]:
        pairs = _typed(form, start, _OBJECT)
        for name, kinds in pairs:
            if not isinstance(name, str) or name.startswith("?") != variables or name[0] == ":":
                wanted = "a variable such as ?x" if variables else "an object's name"
                raise form.error(f"expected {wanted}, not {name}", name)
            for kind in sorted(kinds.difference(self.types)):
                raise _unknown(form, "type", kind, self.types)
        return pairs

    def declare_objects(self, sections: list[Form]) -> None:
        for section in sections:
            for name, kinds in self.typed(section, 1, variables=False):
                self.objects[name] = self.objects.get(name, kinds) | kinds

    def declare(self, form: Form, table: dict[str, int]) -> None:
        name, arity = form.word(0, "a name"), len(self.typed(form, 1, variables=True))
        other = self.functions if table is self.predicates else self.predicates
        if table.setdefault(name, arity) != arity or name in other or name == EQUALS:
            raise form.error(f"{name!r} is already declared as something else")

    def variables(self, form: Form, scope: dict[str, str]) -> tuple[Variables, dict[str, str]]:
        pairs = self.typed(form, 0, variables=True)
        renamed = {name: f"{name} {next(self.serial)}" for name, _ in pairs}
        if len(renamed) < len(pairs):
            raise form.error(f"a variable is listed twice in {form}")
        if len(scope) + len(pairs) > MAX_CONJUNCTS:
            raise form.error(f"there may be at most {MAX_CONJUNCTS} variables")
        return {renamed[name]: kinds for name, kinds in pairs}, scope | renamed

    def terms(
        self, form: Form, kind: str, arities: dict[str, int], scope: dict[str, str]
    ) -> tuple[str, ...]:
        name = form.word(0, f"a {kind}")
        if name not in arities:
            raise _unknown(form, kind, name, arities)
        form.expect(arities[name])
        for term in form[1:]:
            if isinstance(term, Form):
                raise form.error(f"{name!r} takes objects, not {term}; check the parentheses")
            if term not in self.objects and term not in scope:
                known = ("variable", scope) if term.startswith("?") else ("object", self.objects)
                raise _unknown(form, known[0], term, known[1])
        return tuple([scope.get(term, term) for term in form[1:]])

    def function(self, form: Form, scope: dict[str, str]) -> Literal:
        if form.head in ("+", "-", "*", "/"):
            raise form.error("numeric expressions are not supported")
        functions = {"total-cost": 0, **self.functions}
        return Literal(form.head, self.terms(form, "function", functions, scope))

    def atom(self, form: Form, scope: dict[str, str]) -> Literal:
        return Literal(form.head, self.terms(form, "predicate", self.predicates, scope))

    def condition(self, form: Form, scope: dict[str, str]) -> Condition:
        head = form.head
        if not form or head in ("and", "or"):
            parts = [self.condition(part, scope) for part in form.forms(1, "a condition")]
            return Junction(head != "or", tuple(parts))
        if head == "not":
            form.expect(1)
            return negated(self.condition(form.form(1, "a condition"), scope))
        if head == "imply":
            form.expect(2)
            premise, conclusion = (self.condition(f, scope) for f in form.forms(1, "a condition"))
            return Junction(False, (negated(premise), conclusion))
        if head in ("forall", "exists"):
            form.expect(2)
            variables, scope = self.variables(form.form(1, "variables"), scope)
            body = self.condition(form.form(2, "a condition"), scope)
            _check_length(form, negated(body) if head == "forall" else body)
            return Quantified(head == "forall", variables, body)
        if head == EQUALS:
            if any(isinstance(term, Form) for term in form):
                raise form.error("numeric conditions are not supported (=)")
            return Literal(EQUALS, self.terms(form, "predicate", {EQUALS: 2}, scope))
        return self.atom(form, scope)

    def effects(
        self, form: Form, scope: dict[str, str], variables: Variables, condition: Condition
    ) -> Iterator[Effect | float | Literal]:
        """Yield effects and costs."""
        if not form or form.head == "and":
            for part in form.forms(1, "an effect"):
                yield from self.effects(part, scope, variables, condition)
        elif form.head == "forall":
            form.expect(2)
            more, scope = self.variables(form.form(1, "variables"), scope)
            yield from self.effects(form.form(2, "an effect"), scope, variables | more, condition)
        elif form.head == "when":
            form.expect(2)
            both = Junction(True, (condition, self.condition(form.form(1, "a condition"), scope)))
            _check_length(form, both)
            yield from self.effects(form.form(2, "an effect"), scope, variables, both)
        elif form.head == "increase" and form.head not in self.predicates:
            form.expect(2)
            if form[1] != ["total-cost"] or form[2] == ["total-cost"]:
                raise form.error("numeric effects are not supported, but for action costs")
            if variables or condition != TRUE:
                raise form.error("conditional action costs are not supported")
            yield self.function(form[2], scope) if isinstance(form[2], Form) else _number(form, 2)
        elif form.head == "not":
            form.expect(1)
            atom = self.atom(form.form(1, "an atom"), scope)
            yield Effect(Literal(atom.predicate, atom.terms, False), variables, condition)
        else:
            yield Effect(self.atom(form, scope), variables, condition)

    def schema(self, form: Form) -> Schema:
        name, parts = form.word(1, "the action's name"), {}
        keywords = [":parameters", ":precondition", ":effect"]
        for position in range(2, len(form), 2):
            keyword = form.word(position, " or ".join(keywords))
            if keyword not in keywords:
                raise _unknown(form, "keyword", keyword, keywords)
            if keyword in parts:
                raise form.error(f"action {name!r} has {keyword} twice")
            parts[keyword] = form.form(position + 1, f"the {keyword[1:]}")
        listed, before, after = (parts.get(keyword, Form()) for keyword in keywords)
        parameters, scope = self.variables(listed, {})
        results = list(self.effects(after, scope, {}, TRUE))
        effects = tuple(result for result in results if isinstance(result, Effect))
        costs = tuple(result for result in results if not isinstance(result, Effect))
        defined = (cost for cost in costs if isinstance(cost, Literal))  # no value, no action
        precondition = Junction(True, (self.condition(before, scope), *defined))
        _check_length(form, precondition)
        return Schema(name, parameters, precondition, effects, costs)


def _sections(definition: Form, kind: str, known: list[str]) -> tuple[str, dict[str, list[Form]]]:
    if (found := kind_of(definition)) != kind:
        swapped = f"this file is a {found}, but a {kind} was expected; are the two swapped?"
        raise definition.error(
            swapped if found in ("domain", "problem") else f"expected ({kind} NAME) after define"
        )
    sections: dict[str, list[Form]] = {keyword: [] for keyword in known}
    for form in definition.forms(2, "a section"):
        if not form.head.startswith(":"):
            raise form.error(f"expected a section, not {form}; check the parentheses")
        if form.head not in sections:
            raise _unknown(form, "section", form.head, known)
        sections[form.head].append(form)
    return definition[1].word(1, f"the {kind}'s name"), sections


def _typed(form: Form, start: int, default: frozenset[str]) -> list[tuple[Any, frozenset[str]]]:
    """The items of `a b - t c - (either u v) d`, each with its types."""
    pairs: list[tuple[Any, frozenset[str]]] = []
    waiting, items = [], iter(form[start:])
    for item in items:
        if item != "-":
            waiting.append(item)
            continue
        kind = next(items, None)
        if isinstance(kind, Form) and kind.head == "either" and len(kind) > 1:
            kinds = frozenset(kind.word(position, "a type") for position in range(1, len(kind)))
        elif isinstance(kind, str):
            kinds = frozenset({kind})
        else:
            raise form.error(f"expected a type after '-' in {form}")
        pairs += [(name, kinds) for name in waiting]
        waiting = []
    return pairs + [(name, default) for name in waiting]


def _types(sections: list[Form]) -> dict[str, frozenset[str]]:
    parents: dict[str, set[str]] = {"object": set()}
    for section in sections:
        for name, kinds in _typed(section, 1, _OBJECT):
            if not isinstance(name, str):
                raise section.error(f"expected a type's name, not {name}")
            for kind in (name, *sorted(kinds)):
                parents.setdefault(kind, {"object"})
            parents[name] |= kinds
    closed = {}
    for name in parents:
        found, new = {name}, {name}
        while new := {parent for kind in new for parent in parents[kind]} - found:
            found |= new
        closed[name] = frozenset(found)
    return closed


def _minimises_cost(metric: Form) -> bool:
    if metric[1:] not in (["minimize", ["total-cost"]], ["minimize", ["total-time"]]):
        raise metric.error("metrics are not supported, but for minimize (total-cost)")
    return bool(metric[2] == ["total-cost"])


def _number(form: Form, position: int) -> float:
    word = form.word(position, "a number")
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise form.error(f"expected a number of zero or more, not {word!r}", word)
    return value


def _check_length(form: Form, condition: Condition) -> None:
    if len(conjuncts(condition)) > MAX_CONJUNCTS:
        raise form.error(f"a condition may have at most {MAX_CONJUNCTS} parts")


def _unknown(form: Form, kind: str, name: str, known: Collection[str]) -> Exception:
    if name in _UNSUPPORTED and name == form.head:
        return form.error(f"{_UNSUPPORTED[name]} are not supported ({name})")
    cause = str(unknown(kind, name, known))
    return form.error(cause if known and len(cause) < 200 else cause.partition(";")[0], name)

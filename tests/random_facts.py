"""Random facts and actions of every form, and features that read them."""

import itertools

from plain_patterns import any_of, random_pattern
from rrl.patterns.language import Feature, Pattern

FORMS = {"night": 0, "hour": 0, "red": 1, "mass": 1, "on": 2, "length": 2, "between": 3, "toll": 3}
NUMBERS = ("hour", "mass", "length", "toll")
ACTIONS = {"wait": 0, "take": 1, "move": 2, "join": 3}


def random_facts(rng, objects=(3, "b", ("c", 1), 0)):
    facts = [
        (name, *items)
        for name, arity in FORMS.items()
        for items in itertools.product(objects, repeat=arity)
        if name == "red" or rng.random() < 0.8 / max(arity, 1) ** 1.5
    ]
    return {
        facts[i]: rng.integers(-3, 4) / 2 if facts[i][0] in NUMBERS else bool(rng.random() < 0.7)
        for i in rng.permutation(len(facts))
    }


def random_actions(rng, objects=(3, "b", ("c", 1), 0), count=8):
    names = [any_of(list(ACTIONS), rng) for _ in range(count)]
    actions = ((name, *(any_of(objects, rng) for _ in range(ACTIONS[name]))) for name in names)
    return list(dict.fromkeys(actions))


def features_of(graphs, rng, count, more=()):
    """With every name of these graphs, and steps along the numbers of `length`."""
    names = (*graphs.labels, *graphs.numbers, *more)
    patterns = [random_pattern(rng, 2, names, graphs.relations) for _ in range(count)]
    patterns += [
        Pattern("step", way + "length", (random_pattern(rng, 1, names, exact=True),), 1.0)
        for way in "<>"
    ]
    return [Feature(any_of(graphs.roles, rng), pattern) for pattern in patterns]

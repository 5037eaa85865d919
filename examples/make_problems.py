"""Write the problems of the two example domains: python examples/make_problems.py"""

import random
import textwrap
from pathlib import Path

TRAIN = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 6, 7, 7, 8, 9, 10)
TEST = (30, 100)

Parts = tuple[dict[str, list[str]], list[str], list[str]]  # objects by type, facts, goals


def courier(size: int, rng: random.Random) -> Parts:
    houses = [f"h{i}" for i in range(2 + size // 2)]
    parcels = [f"p{i}" for i in range(size)]
    facts, goals, keys = ["(hands-free)", f"(courier-at {rng.choice(houses)})"], [], []
    for house in rng.sample(houses, len(houses) // 3):
        keys.append(key := f"k{len(keys)}")
        facts += [f"(locked {house})", f"(opens {key} {house})"]
        facts.append(f"(key-at {key} {rng.choice(houses)})")
    for parcel in parcels:
        start, end = rng.sample(houses, 2)
        facts.append(f"(parcel-at {parcel} {start})")
        goals.append(f"(parcel-at {parcel} {end})")
    return {"house": houses, "parcel": parcels, "key": keys}, facts, goals


def workshop(size: int, rng: random.Random) -> Parts:
    colours = [f"c{i}" for i in range(2 + size // 5)]
    boards = [f"b{i}" for i in range(size)]
    facts = ["(= (total-cost) 0)", *(f"(= (price {c}) {rng.randint(1, 5)})" for c in colours)]
    goals = [f"(painted {board} {rng.choice(colours)})" for board in boards]
    goals += [rng.choice(["(drilled {})", "(not (drilled {}))"]).format(b) for b in boards]
    return {"board": boards, "colour": colours}, facts, goals


def problem(domain: str, name: str, parts: Parts) -> str:
    objects, facts, goals = parts
    typed = [f"{' '.join(names)} - {kind}" for kind, names in objects.items() if names]
    sections = [
        f"(:objects {' '.join(typed)})",
        f"(:init {' '.join(fact.replace(' ', '~') for fact in facts)})",
        f"(:goal (and {' '.join(goal.replace(' ', '~') for goal in goals)}))",
        *(["(:metric minimize (total-cost))"] if "total-cost" in facts[0] else []),
    ]
    wrapper = textwrap.TextWrapper(90, "  ", "    ", break_on_hyphens=False)
    body = "\n".join(map(wrapper.fill, sections)).replace("~", " ")
    return f"(define (problem {name}) (:domain {domain})\n{body})\n"


if __name__ == "__main__":
    for make in (courier, workshop):
        generator = random.Random(0)
        files = {f"train/p{i:02}": size for i, size in enumerate(TRAIN, 1)}
        for file, size in (files | {f"test/p{size}": size for size in TEST}).items():
            path = Path(__file__).parent / make.__name__ / f"{file}.pddl"
            path.write_text(problem(make.__name__, path.stem, make(size, generator)))

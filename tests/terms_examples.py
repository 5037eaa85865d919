"""Random nested Python values, for the kernel on basic terms."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Car:
    wheels: int
    load: object


def random_term(rng, depth=3, hashable=False):
    def parts(hashable=hashable):
        return [random_term(rng, depth - 1, hashable) for _ in range(rng.integers(4))]

    match rng.integers(4 if hashable else 6) if depth else 0:
        case 0:
            return ["A", "B", True, False, None, 2, -0.3][rng.integers(7)]
        case 1:
            return tuple(parts())
        case 2:
            return frozenset(parts(hashable=True))
        case 3:
            return Car(int(rng.integers(2, 5)), random_term(rng, depth - 1, hashable))
        case 4:
            return parts()
    return dict(zip(parts(hashable=True), parts(), strict=False))

"""The two ways to choose wrong options: the official one, and one that gives nothing away."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .bitsets import Integers, Sets, by_size, size
from .relations import WRONG_OPTIONS, Law

OPTIONS = 1 + WRONG_OPTIONS


class Options(Protocol):
    def draw(
        self, rng: np.random.Generator, law: Law, count: int, values: int
    ) -> tuple[Sets, Sets]:
        """Grids that obey `law`, and seven wrong values for the last panel of each."""

    def deal(self, rng: np.random.Generator, ruled: NDArray[np.bool_]) -> Integers:
        """Which value each option gets, `[puzzle, attribute, option]`: 0 is the right one.

        The first option gets every right value, and no other does.
        """

    def room(self, needed: Integers) -> Integers:
        """The fewest objects that each panel may have, given how many values it must show."""


class Official:
    """Each wrong option breaks some of the triples and agrees with the answer on the rest.

    So when there are several triples, the most common values tend to be the answer's.
    """

    def draw(
        self, rng: np.random.Generator, law: Law, count: int, values: int
    ) -> tuple[Sets, Sets]:
        grids = law.grids(rng, count, values)
        return grids, law.foils(rng, grids, values)

    def deal(self, rng: np.random.Generator, ruled: NDArray[np.bool_]) -> Integers:
        triples = ruled.sum(axis=1)[:, None, None]
        broken = rng.integers(1, 2**triples, size=(len(ruled), 1, OPTIONS))  # a bit per triple
        return (broken >> _rank(rng, ruled)[..., None] & 1) * np.arange(OPTIONS)

    def room(self, needed: Integers) -> Integers:
        return needed


class Balanced:
    """Every value of a ruled attribute is in as many options as any other."""

    _POOL = 16
    # By the number of triples: eight values, four by two, or two of each in every combination.
    # A fourth triple follows the parity of the others.
    _HANDS = np.array(
        [
            [[0, 1, 2, 3, 4, 5, 6, 7], [0] * 8, [0] * 8, [0] * 8],
            [[0, 1, 2, 3] * 2, [0, 0, 0, 0, 1, 1, 1, 1], [0] * 8, [0] * 8],
            [[0, 1] * 4, [0, 0, 1, 1] * 2, [0, 0, 0, 0, 1, 1, 1, 1], [0] * 8],
            [[0, 1] * 4, [0, 0, 1, 1] * 2, [0, 0, 0, 0, 1, 1, 1, 1], [0, 1, 1, 0, 1, 0, 0, 1]],
        ]
    )

    def draw(
        self, rng: np.random.Generator, law: Law, count: int, values: int
    ) -> tuple[Sets, Sets]:
        # The distinct answers of many grids are collected first, and only then is one of those
        # grids picked, so no answer is likelier than another. The smallest sets make up the eight.
        pool = law.grids(rng, count * self._POOL, values).reshape(count, self._POOL, 3, 3)
        spares = by_size(values)[1:]
        spares = spares[size(spares) <= size(spares)[OPTIONS - 1]]
        candidates = np.hstack([pool[:, :, 2, 2], np.tile(spares, (count, 1))])
        repeated = np.tril(candidates[:, :, None] == candidates[:, None], -1).any(axis=2)
        tiers = np.concatenate([np.zeros(self._POOL), size(spares)])
        order = np.argsort(np.where(repeated, np.inf, tiers + rng.random(candidates.shape)))
        foils = np.take_along_axis(candidates, order[:, 1:OPTIONS], axis=1)
        return pool[np.arange(count), order[:, 0]], foils

    def deal(self, rng: np.random.Generator, ruled: NDArray[np.bool_]) -> Integers:
        hands: Integers = self._HANDS[ruled.sum(axis=1, keepdims=True) - 1, _rank(rng, ruled)]
        return hands

    def room(self, needed: Integers) -> Integers:
        # Otherwise an option's number of objects would tell how many values it shows.
        context, options = np.hsplit(needed, [-OPTIONS])
        return np.hstack([context, options.max(axis=1, keepdims=True).repeat(OPTIONS, axis=1)])


def _rank(rng: np.random.Generator, ruled: NDArray[np.bool_]) -> Integers:
    """Numbers each puzzle's ruled attributes from 0, in a random order. Free ones get 0."""
    return np.argsort(np.argsort(rng.random(ruled.shape) - ruled)) * ruled

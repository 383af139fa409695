"""What each relation means: how to make a grid that obeys it, to break it, and to recognise it.

A grid is `[..., run, place]`, three runs of three sets of the numbers below `values`. A run becomes
a row or a column of the puzzle, and the last place of the last run is the answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from .bitsets import Sets, member, random_subsets, single, size
from .triples import AND, OR, PROGRESSION, UNION, XOR, Relation

WRONG_OPTIONS = 7


class Law(Protocol):
    def grids(self, rng: np.random.Generator, count: int, values: int) -> Sets:
        """`count` grids that obey it."""

    def foils(self, rng: np.random.Generator, grids: Sets, values: int) -> Sets:
        """For each grid, seven wrong answers of the official kind, which may repeat."""

    def holds(self, grids: Sets) -> NDArray[np.bool_]:
        """Whether each run obeys it."""


class Progression:
    """One value per panel, which rises by one along a run."""

    def grids(self, rng: np.random.Generator, count: int, values: int) -> Sets:
        # The official runs never reach the top value, but half a palette has none to spare.
        reached = values - 1 if values > 5 else values
        return single(rng.integers(reached - 2, size=(count, 3, 1)) + np.arange(3))

    def foils(self, rng: np.random.Generator, grids: Sets, values: int) -> Sets:
        offsets = rng.integers(1, values, size=(len(grids), WRONG_OPTIONS))
        return single((member(grids[:, 2, 2:], 0) + offsets) % values)

    def holds(self, grids: Sets) -> NDArray[np.bool_]:
        first, second, third = np.moveaxis(grids, -1, 0)
        return np.asarray((second == first << 1) & (third == second << 1))


class ConsistentUnion:
    """The same three values in every run, one per panel, in any order."""

    def grids(self, rng: np.random.Generator, count: int, values: int) -> Sets:
        trios = random_subsets(rng, values, np.full((count, 1, 1), 3))
        return single(member(trios, rng.permuted(np.tile(np.arange(3), (count, 3, 1)), axis=2)))

    def foils(self, rng: np.random.Generator, grids: Sets, values: int) -> Sets:
        places = rng.integers(2, size=(len(grids), WRONG_OPTIONS))
        return np.take_along_axis(grids[:, 2], places, axis=1)

    def holds(self, grids: Sets) -> NDArray[np.bool_]:
        first, second, third = np.moveaxis(grids, -1, 0)
        union = first | second | third
        singles = size(first) + size(second) + size(third) == 3
        return np.asarray(singles & (size(union) == 3) & (union == union[..., :1]))


@dataclass(frozen=True)
class Logic:
    """The third panel's values are the first's and the second's, combined."""

    combine: Callable[[Sets, Sets], Sets]

    def grids(self, rng: np.random.Generator, count: int, values: int) -> Sets:
        def runs(count: int) -> Sets:
            first, second = _small_sets(rng, (2, count), values)
            second |= single(member(first, rng.integers(size(first))))  # they always overlap
            first, second = rng.permuted([first, second], axis=0)
            return np.stack([first, second, self.combine(first, second)], axis=1)

        return _draw_until(runs, 3 * count, lambda drawn: drawn[:, 2] != 0).reshape(count, 3, 3)

    def foils(self, rng: np.random.Generator, grids: Sets, values: int) -> Sets:
        answers = np.repeat(grids[:, 2, 2], WRONG_OPTIONS)
        foils = _draw_until(
            lambda count: _small_sets(rng, (count,), values),
            len(answers),
            lambda drawn: drawn != answers,
        )
        return foils.reshape(-1, WRONG_OPTIONS)

    def holds(self, grids: Sets) -> NDArray[np.bool_]:
        first, second, third = np.moveaxis(grids, -1, 0)
        return np.asarray(third == self.combine(first, second))


LAWS: dict[Relation, Law] = {
    PROGRESSION: Progression(),
    XOR: Logic(np.bitwise_xor),
    OR: Logic(np.bitwise_or),
    AND: Logic(np.bitwise_and),
    UNION: ConsistentUnion(),
}


def _small_sets(rng: np.random.Generator, shape: tuple[int, ...], values: int) -> Sets:
    largest = min(4, values // 2)
    return random_subsets(rng, values, rng.integers(1, largest + 1, size=shape))


def _draw_until(
    draw: Callable[[int], Sets], count: int, good: Callable[[Sets], NDArray[np.bool_]]
) -> Sets:
    drawn = draw(count)
    while (bad := ~good(drawn)).any():
        drawn[bad] = draw(int(bad.sum()))
    return drawn

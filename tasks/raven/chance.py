"""Random draws, made for many puzzles at once."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from .configurations import EMPTY, Array


def choose(rng: np.random.Generator, weights: Array) -> Array:
    """An index along the last axis, in proportion to `weights`; 0 where they are all zero."""
    totals = weights.cumsum(-1)
    threshold = rng.random((*weights.shape[:-1], 1)) * totals[..., -1:]
    return np.asarray(np.argmax(totals > threshold, -1))


def groups(labels: Array) -> Iterator[tuple[int, Array]]:
    """Each label that occurs, and where."""
    for label in np.unique(labels):
        yield int(label), np.flatnonzero(labels == label)


def shuffled_first(rng: np.random.Generator, marked: Array) -> Array:
    """Indices along the last axis: the marked ones in random order, and then the others."""
    return np.argsort(rng.random(marked.shape) - marked)


def random_ranks(rng: np.random.Generator, marked: Array) -> Array:
    """Numbers the marked places 0, 1, ... in random order, and the others `EMPTY`."""
    return np.where(marked, shuffled_first(rng, marked).argsort(), EMPTY)


class SlotSets:
    """Every set of a component's slots. A set's code is its bit mask, which indexes the tables."""

    def __init__(self, slots: int) -> None:
        self._bits = 1 << np.arange(slots)
        self.codes = np.arange(2**slots)
        self.members: Array = self.codes[:, None] & self._bits != 0
        self.sizes: Array = self.members.sum(-1)
        self.of_size = np.bincount(self.sizes)  # how many sets there are of each size

    def code(self, members: Array) -> Array:
        return np.asarray(members @ self._bits)

    def draw(self, rng: np.random.Generator, allowed: Array) -> Array:
        """As if drawing a size and then a set of that size until it is `allowed` `[..., sets]`."""
        return choose(rng, allowed / self.of_size[self.sizes])


slot_sets = cache(SlotSets)

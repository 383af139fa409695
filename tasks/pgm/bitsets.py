"""Arrays of sets of small numbers, in which bit `k` says whether `k` is a member.

Every attribute of a panel is such a set: the greys that it shows, the slots that it fills, or the
one number of its shapes. So the relations are bitwise operations.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Sets = NDArray[np.int16]
Integers = NDArray[np.integer[Any]]

_BITS = 10


def single(values: Integers) -> Sets:
    return (1 << values.astype(np.int16)).astype(np.int16, copy=False)


def size(sets: Sets) -> Integers:
    return np.bitwise_count(sets).view(np.int8)


def contains(sets: Sets, values: int) -> NDArray[np.bool_]:
    """For each number below `values`, along a new last axis, whether it is a member."""
    return (sets[..., None] & single(np.arange(values))).astype(bool)


def member(sets: Sets, rank: Integers | int) -> NDArray[np.int8]:
    """The member that has `rank` smaller ones."""
    return _members().take(sets * _BITS + rank)


def random_subsets(rng: np.random.Generator, values: int, sizes: Integers) -> Sets:
    """Sets of the given sizes, drawn uniformly from the numbers below `values`."""
    subsets = by_size(values)
    starts = np.searchsorted(size(subsets), np.arange(values + 2))
    return subsets[rng.integers(starts[sizes], starts[sizes + 1])]


@cache
def by_size(values: int) -> Sets:
    """Every set of numbers below `values`, the smallest first."""
    subsets = np.arange(2**values, dtype=np.int16)
    return subsets[np.argsort(size(subsets), kind="stable")]


@cache
def renumbering(palette: range) -> Sets:
    """A table that turns a set of places in `palette` into the set of the values there."""
    places = contains(np.arange(2 ** len(palette), dtype=np.int16), len(palette))
    return (places @ single(np.array(palette))).astype(np.int16)


@cache
def _members() -> NDArray[np.int8]:
    absent = ~contains(np.arange(2**_BITS, dtype=np.int16), _BITS)
    return np.argsort(absent, axis=1, kind="stable").astype(np.int8)

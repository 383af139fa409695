"""Handing out the values that a panel shows to its shapes and lines."""

import numpy as np
from numpy.typing import NDArray

from .bitsets import Sets, contains, member, size
from .triples import LINE_COLOR, LINE_TYPE, LOOKS, POSITION, VALUES, Attribute

ABSENT = -1


def shapes(rng: np.random.Generator, sets: Sets) -> NDArray[np.int8]:
    """The type, size and colour in each slot, `[puzzle, panel, 9, 3]`."""
    return np.stack([_hand_out(rng, sets, attribute, POSITION) for attribute in LOOKS], axis=-1)


def lines(rng: np.random.Generator, sets: Sets) -> NDArray[np.int8]:
    """The colour of each type of line, `[puzzle, panel, 6]`."""
    return _hand_out(rng, sets, LINE_COLOR, LINE_TYPE)


def _hand_out(
    rng: np.random.Generator, sets: Sets, attribute: Attribute, slots: Attribute
) -> NDArray[np.int8]:
    """Each value goes to some object, and the objects that are left get any of the values."""
    present = contains(sets[:, slots], VALUES[slots])
    values = sets[:, attribute, :, None]
    turns = np.arange(VALUES[slots], dtype=np.int8)
    any_rank = (rng.random(present.shape, np.float32) * size(values)).astype(np.int8)
    in_turn = member(values, np.where(turns < size(values), turns, any_rank))
    queue = np.argsort(rng.random(present.shape) - present)
    handed = np.empty_like(in_turn)
    np.put_along_axis(handed, queue, in_turn, axis=-1)
    return np.where(present, handed, ABSENT)

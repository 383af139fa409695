"""Which attempts are sound. They are `[puzzle, attribute, panel]`, with the answer ninth."""

import numpy as np
from numpy.typing import NDArray

from .bitsets import Sets, size
from .plans import Plans
from .relations import LAWS
from .triples import LINE_COLOR, LINE_TYPE, LOOKS, POSITION, TRIPLES, Attribute


def drawable(sets: Sets) -> NDArray[np.bool_]:
    """Whether every panel has enough objects to show its values."""
    sizes = size(sets)
    enough_shapes = sizes[:, LOOKS].max(axis=1) <= sizes[:, POSITION]
    enough_lines = sizes[:, LINE_COLOR] <= sizes[:, LINE_TYPE]
    return np.asarray((enough_shapes & enough_lines).all(axis=1))


def unambiguous(sets: Sets, plans: Plans) -> NDArray[np.bool_]:
    """Whether the two complete rows, and the two complete columns, suggest only the planned rules.

    An attribute that shows one value wherever it shows any is fixed, and suggests nothing.
    """
    changing = ((sets != 0) & (sets != sets.max(axis=2, keepdims=True))).any(axis=2)
    rows = sets[..., :9].reshape(*sets.shape[:2], 3, 3)
    grids = np.stack([rows, rows.swapaxes(2, 3)])  # [direction, puzzle, attribute, run, place]
    shown = (grids[..., :2, :] != 0).all(axis=(-2, -1))
    accidents = np.zeros_like(shown)
    for relation, law in LAWS.items():
        holds = law.holds(grids)
        suggested = holds[..., 0] & holds[..., 1] & [(on, relation) in TRIPLES for on in Attribute]
        planned = holds[..., 2] & (plans.relations == relation)
        accidents |= suggested & ~planned
    return np.asarray(~(accidents & shown & changing).any(axis=(0, 2)))

"""Turning plans into puzzles, as the values that each panel shows: `[puzzle, attribute, panel]`.

Panels 0 to 7 are the context, 8 is the answer, and the rest are the wrong options.
"""

import numpy as np

from rpmbench import Split

from .. import splits
from .bitsets import Sets, renumbering
from .checker import drawable, unambiguous
from .distractors import add_distractors
from .options import Options
from .plans import Plans
from .regimes import Palettes
from .relations import LAWS, WRONG_OPTIONS
from .triples import TRIPLES, Attribute

_FEWEST_ATTEMPTS = 128  # per round; fewer would take no less time


def realise(
    rng: np.random.Generator, plans: Plans, palettes: Palettes, options: Options, split: Split
) -> Sets:
    """For each plan, the first of its attempts that is sound and belongs to `split`."""
    count = len(plans.relations)
    puzzles = np.zeros((count, len(Attribute), 16), np.int16)
    pending = np.arange(count)
    while len(pending):
        # The fewer plans are left, the more attempts each gets, so that a few rounds are enough.
        owners = np.resize(pending, max(count, _FEWEST_ATTEMPTS))
        planned = plans.take(owners)
        places = _apply_rules(rng, planned, palettes, options)
        places = add_distractors(rng, places, planned, palettes, options)
        attempts = _values_at(places, palettes)
        kept = np.flatnonzero(splits.belongs(attempts[..., :8], split))
        kept = kept[drawable(places[kept]) & unambiguous(places[kept], planned.take(kept))]
        done, first = np.unique(owners[kept], return_index=True)
        puzzles[done] = attempts[kept[first]]
        pending = np.setdiff1d(pending, done)
    return puzzles


def _apply_rules(
    rng: np.random.Generator, plans: Plans, palettes: Palettes, options: Options
) -> Sets:
    """The ruled attributes, as places in their palettes. The free ones are left empty."""
    grids = np.zeros((*plans.relations.shape, 3, 3), np.int16)
    foils = np.zeros((*plans.relations.shape, WRONG_OPTIONS), np.int16)
    for attribute, relation in TRIPLES:
        rows = np.flatnonzero(plans.relations[:, attribute] == relation)
        if len(rows):
            drawn = options.draw(rng, LAWS[relation], len(rows), len(palettes[attribute]))
            grids[rows, attribute], foils[rows, attribute] = drawn
    grids[plans.columns] = grids[plans.columns].swapaxes(1, 2)
    sets = np.concatenate([grids.reshape(*plans.relations.shape, 9), foils], axis=2)
    sets[..., 8:] = np.take_along_axis(sets[..., 8:], options.deal(rng, plans.ruled), axis=2)
    return sets


def _values_at(places: Sets, palettes: Palettes) -> Sets:
    return np.stack([renumbering(palettes[name]).take(places[:, name]) for name in Attribute], 1)

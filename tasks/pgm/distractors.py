"""The attributes that no triple governs: each either varies at random or stays fixed."""

import numpy as np
from numpy.typing import NDArray

from .bitsets import Integers, Sets, member, random_subsets, single, size
from .options import Options
from .plans import Plans
from .regimes import Palettes
from .triples import LINE_COLOR, LINE_TYPE, LOOKS, NUMBER, POSITION, VALUES, Attribute


def add_distractors(
    rng: np.random.Generator, ruled_sets: Sets, plans: Plans, palettes: Palettes, options: Options
) -> Sets:
    """Complete `[puzzle, attribute, panel]`, in which only the ruled attributes are filled in."""
    ruled, varies = plans.ruled[..., None], plans.varies[..., None]
    shapes = _count_shapes(rng, ruled_sets, ruled, varies, options)
    lines = _count_lines(rng, ruled_sets, ruled, varies, options)
    sets = ruled_sets.copy()

    def fill(attribute: Attribute, varying: Sets, fixed: Sets) -> None:
        free = np.where(varies[:, attribute], varying, fixed)
        np.copyto(sets[:, attribute], free, where=~ruled[:, attribute])

    fill(NUMBER, single(shapes), single(shapes))
    for attribute, counts in (POSITION, shapes), (LINE_TYPE, lines):
        slots = VALUES[attribute]
        fill(attribute, random_subsets(rng, slots, counts), _in_one_order(rng, slots, counts))
    for attribute in LOOKS:
        values = len(palettes[attribute])
        fill(attribute, _one_each(rng, values, shapes), _one_for_all(rng, values, shapes))
    greys = len(palettes[LINE_COLOR])
    all_different = random_subsets(rng, greys, np.minimum(lines, greys))
    fill(LINE_COLOR, all_different, _one_for_all(rng, greys, lines))
    return sets


def _count_shapes(
    rng: np.random.Generator,
    sets: Sets,
    ruled: NDArray[np.bool_],
    varies: NDArray[np.bool_],
    options: Options,
) -> Integers:
    fewest = options.room(size(sets[:, LOOKS]).max(axis=1))
    return np.select(
        [ruled[:, NUMBER], ruled[:, POSITION], varies[:, NUMBER]],
        [member(sets[:, NUMBER], 0), size(sets[:, POSITION]), _at_least(rng, fewest, POSITION)],
        default=fewest.max(axis=1, keepdims=True),
    )


def _count_lines(
    rng: np.random.Generator,
    sets: Sets,
    ruled: NDArray[np.bool_],
    varies: NDArray[np.bool_],
    options: Options,
) -> Integers:
    fewest = options.room(size(sets[:, LINE_COLOR]).clip(1, VALUES[LINE_TYPE]))
    return np.select(
        [ruled[:, LINE_TYPE], ~varies[:, LINE_TYPE], ruled[:, LINE_COLOR]],
        [size(sets[:, LINE_TYPE]), fewest.max(axis=1, keepdims=True), fewest],
        default=_at_least(rng, fewest, LINE_TYPE),
    )


def _at_least(rng: np.random.Generator, fewest: Integers, slots: Attribute) -> Integers:
    return np.asarray(rng.integers(fewest, VALUES[slots], endpoint=True))


def _in_one_order(rng: np.random.Generator, slots: int, counts: Integers) -> Sets:
    """The same slots in every panel, as far as their counts allow."""
    order = rng.permuted(np.tile(np.arange(slots), (len(counts), 1)), axis=1)
    firsts = np.pad(single(order).cumsum(axis=1, dtype=np.int16), [(0, 0), (1, 0)])
    return np.take_along_axis(firsts, counts, axis=1)


def _one_each(rng: np.random.Generator, values: int, counts: Integers) -> Sets:
    """What a panel shows if each of its shapes draws its own value."""
    slots = np.arange(VALUES[POSITION])[:, None, None]
    drawn = single(rng.integers(values, size=(len(slots), *counts.shape), dtype=np.int16))
    shown: Sets = np.bitwise_or.reduce(drawn * (slots < counts))
    return shown


def _one_for_all(rng: np.random.Generator, values: int, counts: Integers) -> Sets:
    """What a panel shows if all the objects of a puzzle share a value."""
    return single(rng.integers(values, size=(len(counts), 1))) * (counts > 0)

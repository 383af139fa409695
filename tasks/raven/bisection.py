"""The wrong options of I-RAVEN: every combination of three edits, so that none stands out."""

import numpy as np

from .chance import choose, random_ranks, shuffled_first, slot_sets
from .configurations import EMPTY, RULED, Array, Configuration
from .edits import NUMBER, OPTIONS, POSITION, Options, budgets, deal, move, occupied, rearranged
from .matrices import Matrices


def bisect(rng: np.random.Generator, configuration: Configuration, matrices: Matrices) -> Options:
    edits, versions = _plan(rng, budgets(configuration, matrices, matrices.answers) > 0)
    panels = matrices.answers[:, None].repeat(OPTIONS, 1)
    for index, (component, entities) in enumerate(configuration.parts(panels)):
        for attribute in RULED:
            own, mixed = entities[..., attribute], matrices.mixed[:, index, attribute]
            if (edited := edits[:, :, index, attribute, None]).any():
                new = _other_levels(rng, own[:, 0], component.levels[attribute], mixed)
                np.copyto(own, new[:, None], where=edited & (own != EMPTY))

    # Layouts come last, so that an entity takes its new levels wherever it is moved or copied.
    grid = panels[:, :, configuration.spans[-1]]
    grid[:] = rearranged(grid, _sources(rng, occupied(grid[:, 0]), edits[:, :, -1], versions))
    return Options(panels, edits)


def _plan(rng: np.random.Generator, editable: Array) -> tuple[Array, Array]:
    """Each option's edits, and which change of number it shows, `[n, 8]`, 0 being none.

    Bit k of an option's index switches the k-th edit. Number comes last, and takes all the
    remaining bits where fewer than three edits are possible.
    """
    ranks = random_ranks(rng, editable.reshape(len(editable), -1))
    picked = (ranks != EMPTY) & (ranks < 3)
    bits = np.maximum(picked.cumsum(-1) - 1, 0)
    option = np.arange(OPTIONS)
    digits = (option[:, None] >> bits[:, None]) * picked[:, None]
    digits = digits.reshape(len(editable), OPTIONS, *editable.shape[1:])
    edits, versions = digits % 2 == 1, digits[:, :, -1, NUMBER]

    # A new number erases a new position, so options that have both need a set of their own.
    moved = edits[:, :, -1, POSITION]
    versions = np.where(
        moved.any(1, keepdims=True) & (versions > 0), 2 * versions - 1 + moved, versions
    )
    edits[:, :, -1, NUMBER] = versions > 0
    moved &= (versions == 0) | (picked.sum(-1, keepdims=True) == 3)
    return edits, versions


def _other_levels(rng: np.random.Generator, own: Array, levels: range, mixed: Array) -> Array:
    """A new level for each entity `[n, slots]`: the same for all, unless they are `mixed`."""
    shifts = rng.integers(1, len(levels), own.shape, dtype=np.int8)
    shifts = np.where(mixed[:, None], shifts, shifts[:, :1])
    others: Array = levels.start + (own - levels.start + shifts) % len(levels)
    return others


def _sources(rng: np.random.Generator, present: Array, edits: Array, versions: Array) -> Array:
    """The slot of the answer that each slot of each option copies, `[n, 8, slots]`."""
    count, slots = present.shape
    sets = slot_sets(slots)
    others = (sets.sizes == present.sum(-1)[:, None]) & (sets.codes != sets.code(present)[:, None])
    moved = move(rng, present, sets.members[sets.draw(rng, others)])
    unmoved = np.where(present, np.arange(slots), EMPTY)
    same_number = np.where(edits[..., POSITION, None], moved[:, None], unmoved[:, None])

    paired = np.asarray((edits[..., POSITION] & edits[..., NUMBER]).any(1))
    renumbered = _renumber(rng, present, versions.max(1), paired)
    new_number = renumbered[np.arange(count)[:, None], versions]
    return np.where(edits[..., NUMBER, None], new_number, same_number)


def _renumber(rng: np.random.Generator, present: Array, wanted: Array, paired: Array) -> Array:
    """Sources `[n, 8, slots]` for versions 1 to `wanted` of the answer with another number.

    Numbers take turns and no set repeats. Two `paired` versions differ only in their set.
    """
    count, slots = present.shape
    sets, sizes = slot_sets(slots), np.arange(slots + 1)
    number, queue = present.sum(-1), shuffled_first(rng, present)
    sources = np.full((count, OPTIONS, slots), EMPTY)
    used_sets = np.zeros((count, len(sets.codes)), bool)
    uses = np.zeros((count, len(sizes)), int)
    allowed = (sizes > 0) & (sizes != number[:, None]) & (sets.of_size > paired[:, None])
    for version in range(1, wanted.max() + 1):
        rows = np.flatnonzero(wanted >= version)
        turns = np.where(allowed[rows] & (uses[rows] < sets.of_size), uses[rows], OPTIONS)
        size = choose(rng, turns == turns.min(-1, keepdims=True))
        codes = sets.draw(rng, (sets.sizes == size[:, None]) & ~used_sets[rows])
        sources[rows, version] = deal(rng, queue[rows], number[rows], sets.members[codes])
        used_sets[rows, codes] = True
        uses[rows, size] += 1
        allowed[paired] &= uses[paired] > 0
        queue[~paired] = shuffled_first(rng, present[~paired])
    return sources

"""What may be changed in an answer to make it wrong."""

from typing import NamedTuple

import numpy as np

from .chance import random_ranks, shuffled_first, slot_sets
from .configurations import EMPTY, RULED, TYPE, Array, Configuration
from .matrices import Matrices

OPTIONS = 8
EDITS = ("type", "size", "color", "position", "number")
POSITION, NUMBER = EDITS.index("position"), EDITS.index("number")


class Options(NamedTuple):
    """Eight options per puzzle, the answer first."""

    panels: Array  # [n, 8, slots, 4]
    edits: Array  # [n, 8, components, 5], which of `EDITS` lead to each from the answer


def occupied(panels: Array) -> Array:
    return np.not_equal(panels[..., TYPE], EMPTY)


def budgets(configuration: Configuration, matrices: Matrices, panels: Array) -> Array:
    """How often each edit can be made to `panels` `[n, slots, 4]`, as `[n, components, 5]`."""
    budget = np.empty((len(panels), len(configuration.components), len(EDITS)), int)
    for index, (component, entities) in enumerate(configuration.parts(panels)):
        same_size = slot_sets(component.slots).of_size[occupied(entities).sum(-1)]
        budget[:, index, RULED] = [len(component.levels[attribute]) - 1 for attribute in RULED]
        budget[:, index, POSITION] = same_size - 1
        budget[:, index, NUMBER] = 2**component.slots - 1 - same_size
    # An edit that breaks no rule would give a second answer.
    budget[..., RULED] *= ~matrices.noise
    budget[..., POSITION] *= ~matrices.on_number
    return budget


def deal(rng: np.random.Generator, queue: Array, number: Array, targets: Array) -> Array:
    """Fill the `targets` `[n, slots]` in random order, cycling through a queue's first `number`.

    Gives the slot that each target copies, or `EMPTY`.
    """
    turns = random_ranks(rng, targets) % number[:, None]
    return np.where(targets, np.take_along_axis(queue, turns, -1), EMPTY)


def move(rng: np.random.Generator, present: Array, targets: Array) -> Array:
    """Deal the entities in the `present` slots to as many `targets`."""
    return deal(rng, shuffled_first(rng, present), present.sum(-1), targets)


def rearranged(entities: Array, sources: Array) -> Array:
    """`entities` `[..., slots, k]` with every slot copied from its source `[..., slots]`."""
    sources = sources[..., None]
    return np.where(sources == EMPTY, EMPTY, np.take_along_axis(entities, sources, -2))

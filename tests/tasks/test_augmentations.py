"""Every augmentation that a task allows keeps the answer and the rule labels."""

import numpy as np
import pytest
import torch

from rpmbench.discovery.registry import registry
from rpmbench.tasks.raven.configurations import CONFIGURATIONS
from rpmbench.training.augment import CHANGES

from .pgm import oracle
from .raven.checker import fitting_options
from .raven.official import from_symbols


def sample(name):
    task = registry().tasks.find(name)
    (generator,) = task.generators(task.settings)
    return task.info, generator.sample(np.random.default_rng(0), 150, "train")


def changed(name, panels):
    return CHANGES[name][0](torch.from_numpy(panels)).numpy()


def moved_slots(name, configuration):
    """For each slot, the one whose entity a change to the pixels brings there, if there is one."""
    order = []
    for component in CONFIGURATIONS[configuration].components:
        marks = np.zeros((1, 16, 40, 40), np.int64)
        places = [(int(40 * row), int(40 * column)) for row, column in component.centres]
        for slot, (row, column) in enumerate(places, start=len(order)):
            marks[..., row - 2 : row + 2, column - 2 : column + 2] = slot + 1
        order += [changed(name, marks)[0, 0, row, column] - 1 for row, column in places]
    return None if min(order) < 0 else order


def keeps_raven_rules(name, configuration, symbols):
    order, entities = moved_slots(name, configuration), symbols["entities"]
    if order is None:
        return False
    if CHANGES[name][1]:  # a change that each panel tosses for, made here to one in each row
        entities = entities.copy()
        entities[:, 1:8:3] = entities[:, 1:8:3, order]
    elif name in ("swap-rows", "transpose"):
        entities = changed(name, entities)
    else:
        entities = entities[:, :, order]
    puzzles = from_symbols({**symbols, "entities": entities}, configuration)
    for component in (component for puzzle in puzzles for component in puzzle.components):
        component.rules[:] = [rule._replace(parameter=None) for rule in component.rules]
    return all(puzzle.answer in fitting_options(puzzle) for puzzle in puzzles)


@pytest.mark.parametrize("configuration", CONFIGURATIONS)
def test_raven_allows_only_changes_that_keep_its_rules(configuration):
    info, symbols = sample(f"i-raven-{configuration}")
    allowed = {name for name, where in info.augmentations.items() if configuration in where}
    valid = {name for name in CHANGES if keeps_raven_rules(name, configuration, symbols)}
    assert valid - {"half-turn"} == allowed - {"half-turn"}  # which two flips make needless
    assert allowed <= valid


def test_pgm_may_be_transposed_but_its_rows_may_not_be_swapped():
    info, symbols = sample("pgm-neutral")

    def keeps_rules(name):
        panels = {
            "shapes": changed(name, symbols["shapes"]),
            "lines": changed(name, symbols["lines"]),
        }
        return all(
            puzzle.valid_options() == {puzzle.target} for puzzle in oracle.read(symbols | panels)
        )

    assert list(info.augmentations) == ["transpose"]
    assert keeps_rules("transpose")
    assert not keeps_rules("swap-rows")

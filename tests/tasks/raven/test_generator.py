import hashlib
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from rpmbench.tasks.raven import options
from rpmbench.tasks.raven.generator import RavenGenerator
from rpmbench.tasks.raven.vocabulary import DATASETS, FOLDERS

from .checker import fitting_options
from .official import SLOTS, from_symbols, from_xml, official_files

SPLITS = ("train", "val", "test")
seeds, splits = st.integers(0, 2**32), st.sampled_from(SPLITS)
every_generator = pytest.mark.parametrize(
    "generator",
    [RavenGenerator(dataset, configuration) for dataset in DATASETS for configuration in FOLDERS],
    ids=lambda generator: generator.name,
)


def twins(generator, symbols):
    """How many puzzles have a wrong option with the very pixels of the answer."""
    count = 0
    for panels, answer in zip(torch.tensor(symbols["entities"]), symbols["answer"], strict=True):
        images = [image.tobytes() for image in generator.draw({"entities": panels[8:]}).numpy()]
        count += images.count(images[answer]) > 1
    return count


def assert_only_the_answer_fits(puzzle):
    """Or an option that swaps levels among the answer's entities, as that too reads as constant."""
    fitting = fitting_options(puzzle)
    assert puzzle.answer in fitting
    for option in set(fitting) - {puzzle.answer}:
        rival, answer = (
            [c.panels[8 + o] for c in puzzle.components] for o in (option, puzzle.answer)
        )
        assert rival != answer
        assert list(map(contents, rival)) == list(map(contents, answer))


def contents(panel):
    return set(panel), [sorted(levels) for levels in zip(*panel.values(), strict=True)]


def test_the_checker_finds_the_official_answers(unpacked, dataset, configuration):
    for xml, arrays in official_files(unpacked, dataset, configuration):
        assert_only_the_answer_fits(from_xml(xml, arrays["target"]))


@every_generator
@settings(max_examples=8)
@given(seed=seeds, split=splits, count=st.integers(1, 60))
def test_the_answer_obeys_its_rules(generator, seed, split, count):
    symbols = generator.sample(np.random.default_rng(seed), count, split)
    assert {(len(array), array.dtype.name) for array in symbols.values()} == {(count, "int8")}
    for puzzle in from_symbols(symbols, generator.configuration):
        assert_only_the_answer_fits(puzzle)


@every_generator
@settings(max_examples=4)
@given(seed=seeds, split=splits)
def test_no_wrong_option_has_the_pixels_of_the_answer(generator, seed, split):
    assert twins(generator, generator.sample(np.random.default_rng(seed), 25, split)) == 0


@pytest.mark.parametrize("dataset", ["raven", "i-raven"])
def test_small_squares_that_are_drawn_alike_give_no_twins(dataset, monkeypatch):
    def twins_among_squares():
        generator = RavenGenerator(dataset, "oig")
        symbols = generator.sample(np.random.default_rng(0), 2000, "train")
        inner_types = symbols["entities"][np.arange(2000), 8 + symbols["answer"], 1:, 0]
        squares = (inner_types == 2).any(1)
        return twins(generator, {name: array[squares] for name, array in symbols.items()})

    assert twins_among_squares() == 0
    monkeypatch.setattr(options, "appearance", lambda configuration, panels: panels)
    assert twins_among_squares() > 0


@settings(max_examples=2)
@given(seed=seeds, datasets=st.permutations(DATASETS))
def test_splits_never_share_a_context(seed, datasets):
    rng = np.random.default_rng(seed)

    def contexts(dataset, split):
        entities = RavenGenerator(dataset, "center").sample(rng, 40_000, split)["entities"]
        return {context.tobytes() for context in entities[:, :8, :, :3]}

    drawn = {split: contexts(d, split) for d, split in zip(datasets, SPLITS, strict=True)}
    for first, second in combinations(drawn.values(), 2):
        assert not first & second
    # Samples of this size do meet, unless they are kept apart.
    assert drawn["test"] & contexts(datasets[0], "test")


def test_one_component_leaves_the_second_rule_slot_empty(configuration):
    rules = RavenGenerator("raven", configuration).sample(np.random.default_rng(0), 9, "val")[
        "rules"
    ]
    components = len(SLOTS[configuration])
    assert rules.shape == (9, 2, 4)
    assert (rules[:, :components] >= 0).all()
    assert (rules[:, components:] == -1).all()


@pytest.mark.parametrize(
    ("dataset", "digest"),
    [
        ("raven", "d045b1223f7381d8"),
        ("i-raven", "7954870bb6a30c9d"),
        ("raven-fair", "63f0790ce3414e81"),
    ],
)
def test_a_seed_always_gives_the_same_puzzles(dataset, digest):
    """If this must change, so does every generated dataset, and old results no longer compare."""
    hashed = hashlib.sha256()
    for configuration in FOLDERS:
        generator = RavenGenerator(dataset, configuration)
        hashed.update(generator.name.encode())
        for _, array in sorted(generator.sample(np.random.default_rng(0), 64, "train").items()):
            hashed.update(array.tobytes())
    assert hashed.hexdigest()[:16] == digest

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from rpmbench.data import UNLIMITED, Puzzles, open_splits
from rpmbench.discovery.registry import registry

CPU = torch.device("cpu")


def split(name, which="train", pixels=20, **settings):
    task = registry().tasks.find(name)
    return open_splits(task, replace(task.settings, **settings), None, pixels)[which]


def same(first, other):
    return all(map(torch.equal, first.tensors().values(), other.tensors().values(), strict=True))


@pytest.fixture(scope="module")
def joint():
    return split("i-raven")


@given(st.lists(st.integers(0, 10_000), min_size=1, max_size=12))
def test_a_puzzle_does_not_depend_on_its_batch(joint, index):
    together = joint.take(np.array(index), CPU)
    for place, number in enumerate(index):
        assert same(together[place : place + 1], joint.take(np.array([number]), CPU))


def test_a_configuration_has_the_same_puzzles_alone_as_among_the_seven(joint):
    alone = split("i-raven-3x3").take(np.arange(5), CPU)
    assert torch.equal(joint.take(2 + 7 * np.arange(5), CPU).images, alone.images)


def test_an_unlimited_split_begins_like_a_limited_one():
    endless = split("raven-center", train="unlimited")
    assert len(endless) == UNLIMITED
    assert same(endless.take(np.arange(4), CPU), split("raven-center").take(np.arange(4), CPU))
    assert endless.take(np.array([10**12]), CPU).number.item() == 10**12


def test_fingerprints_follow_the_puzzles_and_not_their_size_in_pixels():
    plain = split("raven-center").fingerprint
    assert split("raven-center", pixels=80).fingerprint == plain
    others = [
        split("raven-center", seed=1),
        split("raven-center", train=10),
        split("raven-center", "val", val=6_000),
        split("i-raven-center"),
    ]
    assert len({plain, *(other.fingerprint for other in others)}) == 5


def test_the_first_puzzles_never_change():
    assert split("i-raven-center").fingerprint == "6c8580490bbd50e0"
    assert split("pgm-neutral").fingerprint == "71471d8dcf90731f"


def test_context_keys_notice_any_pixel_of_the_context_and_none_of_the_options(joint):
    batch = joint.take(np.zeros(3201, np.int64), CPU)
    batch.images.flatten(1)[np.arange(3201), np.arange(3201)] ^= 128  # the last is in an option
    keys = batch.context_keys()
    assert len(keys.unique()) == 3201
    assert keys[-1] == joint.take(np.array([0]), CPU).context_keys()


def test_classes_are_known_without_drawing():
    task, index = registry().tasks.find("raven"), np.array([9, 0, 16, 5])
    puzzles = open_splits(task, task.settings, None, 20)["val"]
    assert np.array_equal(puzzles.classes(index), Puzzles.classes(puzzles, index))

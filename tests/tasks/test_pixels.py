"""A run's id covers the symbols of generated puzzles, so their pixels must never change.

OpenCV and matplotlib draw the sprites, and a new release of either may draw them differently.
"""

import numpy as np
import pytest
import torch

from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.hashing import digest


@pytest.mark.parametrize(
    ("name", "pixels"), [("i-raven", "1487083f24b54255"), ("pgm-neutral", "1b1a07c3bb7b760e")]
)
def test_generated_puzzles_keep_their_pixels(name, pixels):
    task = registry().tasks.find(name)
    puzzles = open_splits(task, task.settings, None, 160)["test"]
    images = puzzles.take(np.arange(280), torch.device("cpu")).images
    assert digest(images.numpy().tobytes()) == pixels

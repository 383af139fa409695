import numpy as np
import pytest
import torch

from rpmbench.data import resize


@pytest.mark.parametrize("pixels", [160, 80, 40, 20])
def test_divisors_give_rounded_box_means(pixels):
    images = np.random.default_rng(0).integers(0, 256, (2, 3, 160, 160), dtype=np.uint8)
    images[0, 0] = 255
    box = 160 // pixels
    means = images.reshape(2, 3, pixels, box, pixels, box).mean((3, 5))
    assert np.array_equal(resize(torch.from_numpy(images), pixels), np.floor(means + 0.5))


@pytest.mark.parametrize("pixels", [32, 96, 224])
def test_other_sizes_keep_the_ink_of_a_thin_line(pixels):
    image = torch.zeros(1, 160, 160, dtype=torch.uint8)
    image[:, 77] = 255
    resized = resize(image, pixels)
    assert resized.shape == (1, pixels, pixels)
    assert resized.float().mean().item() == pytest.approx(255 / 160, rel=0.15)

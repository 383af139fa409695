import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from rpmbench.data import resize


@pytest.mark.parametrize("pixels", [160, 80, 40, 20, 32, 96, 224])
def test_each_pixel_is_the_rounded_mean_of_the_area_that_it_covers(pixels):
    images = np.random.default_rng(0).integers(0, 256, (2, 1, 160, 160), dtype=np.uint8)
    images[0] = 255
    common = np.lcm(160, pixels)
    fine = images.repeat(common // 160, -1).repeat(common // 160, -2)
    means = fine.reshape(2, 1, pixels, common // pixels, pixels, -1).mean((3, 5))
    assert np.array_equal(resize(torch.from_numpy(images), pixels), np.floor(means + 0.5))


def test_no_matrix_product_is_used_since_torch_may_be_set_to_round_those():
    with FlopCounterMode(display=False) as products:
        resize(torch.zeros(160, 160, dtype=torch.uint8), 48)
    assert products.get_total_flops() == 0

"""Which greys a panel holds, which small convolutions are slow to learn."""

import torch
from torch import Tensor


def grey_histogram(panels: Tensor, bins: int) -> Tensor:
    """From `[P, H, W]`, within 0 and 1, to compressed counts `[P, bins]`."""
    # Half a level up, so that no rounding can carry a whole level over the edge of its bin.
    places = panels.flatten(1).mul(255 * bins / 256).add_(bins / 512).long()
    counts = panels.new_zeros(len(panels), bins, dtype=torch.int32)
    counts.scatter_add_(1, places, counts.new_ones(()).expand_as(places))
    return (counts / 4).log1p()

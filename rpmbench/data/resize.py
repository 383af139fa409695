"""The one downsampling, which generated panels and panels from files both go through."""

import torch
import torch.nn.functional as F
from torch import Tensor


def resize(images: Tensor, pixels: int) -> Tensor:
    """Resize square uint8 images `[..., side, side]`: by box means where that is exact."""
    side = images.shape[-1]
    if side == pixels:
        return images
    for halvings in (1, 2, 3):
        if side == pixels << halvings:
            return _box_mean(images, halvings)
    flat = images.reshape(-1, 1, side, side).float()
    resized = F.interpolate(flat, size=pixels, mode="bilinear", antialias=True)
    return resized.round_().byte().view(*images.shape[:-2], pixels, pixels)


def _box_mean(images: Tensor, halvings: int) -> Tensor:
    sums = images.to(torch.int16, memory_format=torch.contiguous_format)
    for _ in range(halvings):
        # Neighbours in a row are added as the halves of one word: strided sums are not vectorised.
        pairs = (sums[..., 0::2, :] + sums[..., 1::2, :]).view(torch.int32)
        sums = pairs.add_(pairs >> 16).short()
    return sums.add_(4**halvings // 2).bitwise_right_shift_(2 * halvings).byte()

"""The one downsampling, which generated panels and panels from files both go through."""

import torch
from torch import Tensor


def resize(images: Tensor, pixels: int) -> Tensor:
    """Resize square uint8 images `[..., side, side]` by area means, alike on every device."""
    side = images.shape[-1]
    if side == pixels:
        return images
    for halvings in (1, 2, 3):
        if side == pixels << halvings:
            return _halved(images, halvings)
    return _area_mean(images, pixels)


def _area_mean(images: Tensor, pixels: int) -> Tensor:
    side = images.shape[-1]
    # In units of 1 / (side * pixels) every sum is a whole number that fp32 holds exactly.
    new = torch.arange(pixels + 1, device=images.device)[:, None] * side
    old = torch.arange(side + 1, device=images.device) * pixels
    overlaps = (new[1:].minimum(old[1:]) - new[:-1].maximum(old[:-1])).clamp(min=0).float()
    sums = (overlaps @ images.float() @ overlaps.T).int()
    return ((sums + side**2 // 2) // side**2).byte()


def _halved(images: Tensor, halvings: int) -> Tensor:
    sums = images.to(torch.int16, memory_format=torch.contiguous_format)
    for _ in range(halvings):
        # Neighbours in a row are added as the halves of one word: strided sums are not vectorised.
        pairs = (sums[..., 0::2, :] + sums[..., 1::2, :]).view(torch.int32)
        sums = pairs.add_(pairs >> 16).short()
    return sums.add_(4**halvings // 2).bitwise_right_shift_(2 * halvings).byte()

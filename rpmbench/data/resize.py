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
    sums = _row_sums(_row_sums(images, pixels).mT.contiguous(), pixels).mT.int()
    return ((sums + side**2 // 2) // side**2).to(torch.uint8, memory_format=torch.contiguous_format)


def _row_sums(images: Tensor, pixels: int) -> Tensor:
    """Each new row is the sum of the old rows that it overlaps, weighted by the overlap.

    In units of 1 / (side * pixels) every sum is a whole number that fp32 holds exactly. A matrix
    product would not be exact, as torch may be set to round its inputs to TF32.
    """
    side, device = images.shape[-2], images.device
    tops = torch.arange(pixels, device=device) * side
    rows = tops // pixels + torch.arange((side + pixels - 2) // pixels + 1, device=device)[:, None]
    overlaps = (tops + side).minimum((rows + 1) * pixels) - tops.maximum(rows * pixels)
    sums = images.new_zeros(*images.shape[:-2], pixels, images.shape[-1], dtype=torch.float)
    for row, overlap in zip(rows.clamp(max=side - 1), overlaps.clamp(min=0).float(), strict=True):
        sums.addcmul_(images.index_select(-2, row), overlap[:, None])
    return sums


def _halved(images: Tensor, halvings: int) -> Tensor:
    sums = images.to(torch.int16, memory_format=torch.contiguous_format)
    for _ in range(halvings):
        # Neighbours in a row are added as the halves of one word: strided sums are not vectorised.
        pairs = (sums[..., 0::2, :] + sums[..., 1::2, :]).view(torch.int32)
        sums = pairs.add_(pairs >> 16).short()
    return sums.add_(4**halvings // 2).bitwise_right_shift_(2 * halvings).byte()

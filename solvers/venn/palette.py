"""Sets of values, written in a palette that each puzzle draws from its own context."""

import torch
import torch.nn.functional as F
from torch import Tensor

VALUES = 12  # in a palette. A set has one more member, which stands for any other value.


def match(values: Tensor, present: Tensor) -> tuple[Tensor, Tensor]:
    """From `values` `[..., panels, N, D]`, of which the first eight panels are the context.

    Gives how well each matches each of the palette's `[..., panels, N, VALUES + 1]`, and how much
    those count `[..., VALUES + 1]`: one that repeats an earlier one counts for nothing.
    """
    context, shown = values[..., :8, :, :].flatten(-3, -2), present[..., :8, :].flatten(-2)
    picks = _farthest(context, shown)
    palette = context.take_along_dim(picks[..., None], dim=-2)
    counts = (1 - _alike(palette, palette).tril(-1).amax(-1)) * shown.gather(-1, picks)
    matches = _alike(values.flatten(-3, -2), palette).unflatten(-2, values.shape[-3:-1])
    other = 1 - matches.amax(-1, keepdim=True)
    return torch.cat([matches, other], dim=-1), F.pad(counts, (0, 1), value=1)


@torch.no_grad()
def _farthest(values: Tensor, present: Tensor) -> Tensor:
    """Picks, in turn, the value that is farthest from all that were picked before."""
    distance, picks = present * 1e9 - 1, []
    for _ in range(VALUES):
        picks.append(distance.argmax(-1, keepdim=True))
        gaps = values - values.take_along_dim(picks[-1][..., None], dim=-2)
        distance = distance.minimum(gaps.square().sum(-1))
    return torch.cat(picks, dim=-1)


def _alike(first: Tensor, second: Tensor) -> Tensor:
    """For every pair: nearly 1 up to a distance of a half, and nearly 0 from two."""
    squares = first.square().sum(-1)[..., None] + second.square().sum(-1)[..., None, :]
    return 1 / (1 + (squares - 2 * first @ second.mT).square())

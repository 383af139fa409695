"""Choosing among a puzzle's options without its context."""

import torch
from torch import Tensor


def blind_vote(options: Tensor) -> Tensor:
    """`[B, 8, H, W]` to how well each agrees with the rest, in its outlines and in its greys."""
    pixels = options.flatten(2)
    outlines = (options.short().diff(dim=-1).flatten(2) != 0).float()
    greys = torch.zeros(*pixels.shape[:2], 256).scatter_add_(
        2, pixels.long(), torch.ones(()).expand_as(pixels)
    )
    views = (torch.nn.functional.normalize(view, dim=2) for view in (outlines, greys[..., :255]))
    return torch.stack([(view @ view.mT).sum(2) for view in views]).sum(0)

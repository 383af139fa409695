"""Random choices, made where their generator is, so that a seed means the same on any device."""

import torch
from torch import Tensor


def choose(logits: Tensor, dim: int, rng: torch.Generator | None) -> Tensor:
    """A sample from the softmax along `dim`, or without `rng` the likeliest."""
    if rng is None:
        return logits.argmax(dim)
    uniform = torch.rand(logits.shape, generator=rng, device=rng.device)
    return gumbel_max(logits, dim, uniform.to(logits.device))


def gumbel_max(logits: Tensor, dim: int, uniform: Tensor) -> Tensor:
    return (logits - (-uniform.clamp(1e-9, 1 - 1e-7).log()).log()).argmax(dim)  # Eq. 46

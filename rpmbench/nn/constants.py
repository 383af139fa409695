"""Small tables that a step needs on its device, without an upload in each step."""

from collections.abc import Hashable
from functools import cache

import torch
from torch import Tensor


@cache
def constant(values: tuple[Hashable, ...], device: torch.device) -> Tensor:
    """`values` as a tensor that is shared, and so must never be changed."""
    with torch.inference_mode(False):  # it may later meet autograd
        return torch.tensor(values, device=device)

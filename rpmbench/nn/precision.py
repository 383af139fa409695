"""Keeping a part of a network exact while the rest trains in bf16."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def without_autocast() -> Iterator[None]:
    """Within this, fp32 inputs give fp32 results."""
    with torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
        yield

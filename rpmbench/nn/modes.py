"""Running a part of a training step under other rules than the rest."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from torch import nn


@contextmanager
def frozen_statistics(*modules: nn.Module) -> Iterator[None]:
    """BatchNorm keeps to its running statistics, which invented options would otherwise shift."""
    parts = (part for module in modules for part in module.modules())
    norms = [part for part in parts if hasattr(part, "running_mean") and part.training]
    for norm in norms:
        norm.eval()
    try:
        yield
    finally:
        for norm in norms:
            norm.train()


@contextmanager
def frozen_weights(network: nn.Module, weights: Iterable[nn.Parameter]) -> Iterator[None]:
    """They get no gradient: with one of zero, momentum would move them. Their norms stand still."""
    held = {weight for weight in weights if weight.requires_grad}
    parts = network.modules() if held else ()
    norms = [part for part in parts if hasattr(part, "running_mean") and part.weight in held]
    for weight in held:
        weight.requires_grad = False
    try:
        with frozen_statistics(*norms):
            yield
    finally:
        for weight in held:
            weight.requires_grad = True

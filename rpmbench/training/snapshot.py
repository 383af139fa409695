"""Undoing a training step in place, so that a CUDA graph's addresses stay valid."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..runtime.seeding import RandomState


class Snapshot:
    """A module's weights, buffers and attributes, its optimisers' state, and the random state."""

    def __init__(self, module: nn.Module, optimisers: Sequence[torch.optim.Optimizer]) -> None:
        self._module = module
        moments = [state for optimiser in optimisers for state in optimiser.state.values()]
        tensors = [*module.parameters(), *module.buffers()]
        tensors += [tensor for state in moments for tensor in state.values()]
        self._values = {tensor: tensor.detach().clone() for tensor in tensors}
        self._buffers = dict(module.named_buffers())
        self._numbers = _numbers(module)
        # A step may also bind a name to something new, or add one.
        names: list[dict[Any, Any]] = [optimiser.state for optimiser in optimisers]
        names += [own for part in module.modules() for own in (vars(part), part._buffers)]
        self._names = [(own, dict(own)) for own in (*names, *moments)]
        self._random = RandomState(tensors[0].device)

    @torch.no_grad()
    def restore(self) -> None:
        for own, saved in self._names:
            own.clear()
            own.update(saved)
        for tensor, value in self._values.items():
            tensor.copy_(value)
        self._random.restore()

    @torch.no_grad()
    def changes(self) -> dict[str, list[Tensor]]:
        """How far each part of the module has moved since."""
        buffers = dict(self._module.named_buffers())
        numbers = _numbers(self._module)
        return {
            "updates": [weight - self._values[weight] for weight in self._module.parameters()],
            "buffers": [
                buffers[name].double() - self._values[old].double()
                for name, old in self._buffers.items()
            ],
            "attributes": [
                torch.tensor([numbers.get(key) != old for key, old in self._numbers.items()])
            ],
        }


def _numbers(module: nn.Module) -> dict[tuple[str, str], float]:
    return {
        (place, name): value
        for place, part in module.named_modules()
        for name, value in vars(part).items()
        if isinstance(value, int | float)
    }

"""A plain `nn.Module`, from panels to scores, as a `Model`."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from ..api.plugin import Phase
from ..errors import UserError
from .model import Model, Reading, Terms


class Plain(Model):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.pixels = getattr(module, "pixels", Model.pixels)
        self.static = getattr(module, "static", False) is True  # it may be a layer of that name
        self.refines = getattr(module, "refines", False) is True
        if hasattr(module, "choice_loss"):
            _check_loss(module)
        if any(map(nn.parameter.is_lazy, module.parameters())):
            with torch.no_grad():
                module.eval()(torch.ones(1, 16, self.pixels, self.pixels))
            module.train()

    def forward(self, panels: Tensor) -> Tensor:
        return self.module(panels)

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        loss = getattr(self.module, "choice_loss", super().choice_loss)(reading, answer, phase)
        return {"choice": loss} if isinstance(loss, Tensor) else loss


def _check_loss(module: Any) -> None:
    loss = module.choice_loss
    try:
        inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss).bind(*range(3))
    except TypeError:
        raise UserError(
            f"{type(module).__name__}.choice_loss must be a method that takes (reading, answer, "
            "phase), with the scores in reading.scores. If it is not the loss, rename it."
        ) from None


def as_model(module: nn.Module) -> Model:
    return module if isinstance(module, Model) else Plain(module)


def unwrapped(model: Model) -> nn.Module:
    """The module as its author wrote it."""
    return model.module if isinstance(model, Plain) else model

"""A plain `nn.Module`, from panels to scores, as a `Model`."""

import torch
from torch import Tensor, nn

from .model import Model


class Plain(Model):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.pixels = getattr(module, "pixels", Model.pixels)
        self.static = getattr(module, "static", False) is True  # it may be a layer of that name
        if any(map(nn.parameter.is_lazy, module.parameters())):
            with torch.no_grad():
                module.eval()(torch.ones(1, 16, self.pixels, self.pixels))
            module.train()

    def forward(self, panels: Tensor) -> Tensor:
        return self.module(panels)


def as_model(module: nn.Module) -> Model:
    return module if isinstance(module, Model) else Plain(module)


def unwrapped(model: Model) -> nn.Module:
    """The module as its author wrote it."""
    return model.module if isinstance(model, Plain) else model

"""A researcher's own class as a solver, with no descriptor to write."""

import inspect
from typing import Any

lazy from torch import nn

from ..api.plugin import Needs, Solver, TaskInfo
from ..errors import UserError
lazy from ..nn import Model, TokenNetwork, as_model


def as_solver(offer: object) -> Solver:
    """From a `Solver`, its class, or the class of an `nn.Module` that takes no arguments."""
    if isinstance(offer, Solver):
        return offer
    if isinstance(offer, type) and issubclass(offer, Solver):
        return offer()
    if isinstance(offer, type) and issubclass(offer, nn.Module):
        return ClassSolver(offer)
    raise UserError(f"{offer!r} is neither a Solver nor the class of a torch.nn.Module.")


class ClassSolver(Solver):
    """It has no settings, and the common recipe."""

    def __init__(self, network: type[Any]) -> None:
        self.network = network
        self.sizes: list[int] = []  # of its weights, which it may take from os.environ
        self.name = getattr(network, "name", network.__name__.lower())
        self.summary = (network.__doc__ or "").strip().partition("\n")[0]
        if issubclass(network, TokenNetwork):
            self.features = frozenset({"tokens", "patterns"})

    @property
    def modules(self) -> list[str]:
        return [self.network.__module__]

    def build(self, settings: Any, task: TaskInfo, needs: Needs) -> Model:
        try:
            inspect.signature(self.network).bind()
        except TypeError as error:
            raise UserError(
                f"{self.network.__name__} must be built with no arguments, but is {error}. "
                "Give them defaults, or name a subclass that passes them."
            ) from None
        model = as_model(self.network())
        self.sizes = [weight.numel() for weight in model.parameters()]
        return model

"""What an objective builds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from ..data import Batch
from ..interfaces import Phase
from .model import Reading, Terms, TokenNetwork


@dataclass(frozen=True)
class Pass:
    """One forward pass, which all the objectives of a stack share."""

    batch: Batch
    tokens: Tensor  # [B, 16, N, d]
    reading: Reading


class ObjectiveModule(nn.Module, ABC):
    """An objective's own weights, loss terms and metrics."""

    refines: bool = False  # whether it has a `refine` phase
    static: bool = False  # whether its step has fixed shapes and never waits for the device

    @abstractmethod
    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        """Named scalars, already weighted, to be added to the solver's choice loss."""

    def metrics(self, seen: Pass) -> Terms:
        """Named values `[B]`, NaN for a puzzle that one does not apply to. Changes no state."""
        return {}

"""What an objective builds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from torch import Tensor, nn

from ..api.plugin import Phase
from ..data import Batch
from .model import Artist, Reading, Terms, TokenNetwork


@dataclass(frozen=True)
class Pass:
    """One forward pass, which all the objectives of a stack share."""

    batch: Batch
    tokens: Tensor  # [B, 16, N, d], without noise
    reading: Reading  # of the eight options, and then of any that were invented
    spare: Tensor | None = None  # like `tokens`, if it was asked for and the solver has it


class ObjectiveModule(nn.Module, ABC):
    """An objective's own weights, loss terms and metrics."""

    refines: bool = False  # whether it has a `refine` phase
    static: bool = False  # whether its step has fixed shapes and never waits for the device
    keeps_last: bool = False  # whether to keep the last weights, rather than the most accurate
    noise: float = 0.0  # the least that it wants on the tokens in training

    def invent(self, context: Tensor, phase: Phase) -> Tensor | None:
        """In training, more wrong options `[B, K, N, d]` for a context `[B, 8, N, d]`."""
        return None

    @abstractmethod
    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        """Named scalars, already weighted, to be added to the solver's choice loss."""

    def frozen(
        self, network: TokenNetwork, phase: Phase, step: int, steps: int
    ) -> Iterable[nn.Parameter]:
        """The weights that this step, of the phase's `steps`, must leave alone."""
        return ()

    def after_step(self, phase: Phase) -> Terms:
        """Update what is learned without gradients. Gives named scalars for the learning curves."""
        return {}

    def metrics(self, seen: Pass) -> Terms:
        """Named values `[B]`, NaN for a puzzle that one does not apply to. Changes no state."""
        return {}

    def artist(self, network: TokenNetwork) -> Artist | None:
        return None


class Verifier(ObjectiveModule):
    """An objective that learns to tell whether a panel completes a puzzle."""

    @abstractmethod
    def accepts(self, reading: Reading, rules: Tensor) -> Tensor:
        """Whether each option follows its puzzle's `rules`, bool `[B, K]`."""

"""What a solver builds. B: puzzles, K: options, N: tokens of width d, L: patterns of width D."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch.nn.functional as F
from torch import Tensor, nn

from ..interfaces import Phase

Terms = dict[str, Tensor]


@dataclass(frozen=True)
class Reading:
    """What a model makes of each option."""

    scores: Tensor  # [B, K]
    patterns: Tensor | None = None  # [B, K, L, D]
    token_scores: Tensor | None = None  # [B, K, N], only where positions never mix


@dataclass(frozen=True)
class TokenShape:
    tokens: int  # N
    width: int  # d
    patterns: int  # L
    pattern_width: int  # D


class Model(nn.Module, ABC):
    """From panels to scores."""

    pixels: int = 80  # the side of the panels that it asks for
    refines: bool = False  # whether its loss has a `refine` phase
    static: bool = False  # whether its step has fixed shapes and never waits for the device

    @abstractmethod
    def forward(self, panels: Tensor) -> Tensor:
        """`[B, 16, pixels, pixels]`, from 0 for black to 1 for white, to scores `[B, 8]`."""

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        return {"choice": F.cross_entropy(reading.scores.float(), answer)}


class TokenNetwork(Model):
    """A model in two halves, between which objectives can work."""

    shape: TokenShape

    @abstractmethod
    def encode(self, panels: Tensor) -> Tensor:
        """Each panel alone: `[..., pixels, pixels]` to `[..., N, d]`."""

    @abstractmethod
    def reason(self, context: Tensor, options: Tensor) -> Reading:
        """Score any number of options `[B, K, N, d]` in their context `[B, 8, N, d]`."""

    def forward(self, panels: Tensor) -> Tensor:
        tokens = self.encode(panels)
        return self.reason(tokens[:, :8], tokens[:, 8:]).scores

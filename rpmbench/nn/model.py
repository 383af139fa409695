"""What a solver builds. B: puzzles, K: options, N: tokens of width d, L: patterns of width D."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..api.plugin import Phase

Terms = dict[str, Tensor]


@dataclass(frozen=True)
class Reading:
    """What a model makes of each option: `scores` [B, K], and perhaps `patterns` [B, K, L, D]."""

    scores: Tensor
    patterns: Tensor | None = None
    token_scores: Tensor | None = None  # [B, K, N], if `TokenShape.apart`
    side_scores: Tensor | None = None  # [B, K, heads], for the solver's own loss alone


@dataclass(frozen=True)
class TokenShape:
    """A panel gives `tokens` vectors of `width`, and an option `patterns` of `pattern_width`."""

    tokens: int  # N
    width: int  # d
    patterns: int  # L
    pattern_width: int  # D
    pixels: int = 80  # the side of the panels that the tokens come from
    apart: bool = False  # whether the reasoner never mixes positions, and so scores each token


class Artist(Protocol):
    """Draws the ninth panel. Panels are floats from 0 for black to 1 for white."""

    def draw(self, context: Tensor, count: int, rng: torch.Generator | None) -> Tensor:
        """`[B, 8, H, W]` to `[B, count, H, W]`: samples, or with no `rng` the likeliest answer."""

    def copy(self, panels: Tensor) -> Tensor:
        """Draw panels `[B, H, W]` again as it sees them: the best that `draw` could do."""


@dataclass(frozen=True)
class Explanation:
    """How a model came to its answer."""

    text: str
    ninth: Tensor  # [H, W]: the panel that it expects
    panels: Tensor | None = None  # [16, H, W]: the puzzle as it sees it. Both may end in 3 colours.

    def __str__(self) -> str:
        return self.text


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

    def artist(self) -> Artist | None:
        return None

    def explain(self, panels: Tensor) -> Explanation | None:
        """For one puzzle `[16, pixels, pixels]`."""
        return None


class TokenNetwork(Model):
    """A model in two halves, between which objectives can work."""

    shape: TokenShape
    encoder: nn.Module  # panels [P, pixels, pixels] to tokens [P, N, d]; the rest is the reasoner
    noise: float = 0.0  # its deviation, on the tokens in training

    def encode(self, panels: Tensor) -> tuple[Tensor, Tensor | None]:
        """Each panel alone to tokens `[..., N, d]`, and their spare halves if they are 2d wide."""
        both = self.encoder(panels.flatten(0, -3)).unflatten(0, panels.shape[:-2])
        tokens, *spare = both.split(self.shape.width, dim=-1)
        return tokens, spare[0] if spare else None

    def disturb(self, tokens: Tensor) -> Tensor:
        noisy = self.training and self.noise
        return tokens + self.noise * torch.randn_like(tokens) if noisy else tokens

    @abstractmethod
    def reason(self, context: Tensor, options: Tensor) -> Reading:
        """Score any number of options `[B, K, N, d]` in their context `[B, 8, N, d]`.

        Options after the eighth are invented, and must not change the first eight scores.
        """

    def forward(self, panels: Tensor) -> Tensor:
        tokens = self.disturb(self.encode(panels)[0])
        return self.reason(tokens[:, :8], tokens[:, 8:]).scores

"""The reasoner's modules as published. The leading axes are puzzles and token positions."""

import torch
from torch import Tensor, nn

from rpmbench.nn import Transformer

from .settings import DioSettings
from .subsets import Subsets

NORMS = {"batch": nn.BatchNorm1d, "layer": nn.LayerNorm}


class Block(nn.Module):
    """Three linear maps beside a skip."""

    def __init__(self, inputs: int, hidden: int, outputs: int, norm: str) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *(nn.Linear(inputs, hidden), nn.GELU(), NORMS[norm](hidden)),
            *(nn.Linear(hidden, hidden), nn.GELU(), NORMS[norm](hidden)),
            nn.Linear(hidden, outputs),
        )
        self.skip = nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x.flatten(0, -2)).unflatten(0, x.shape[:-1]) + self.skip(x)


class Lines(nn.Sequential):
    """Three panels' tokens `[..., lines, 3d]` to `[..., lines, D]`."""

    def __init__(self, settings: DioSettings) -> None:
        joined = 3 * settings.width
        widths = (joined, joined, settings.pattern_width)
        super().__init__(*(Block(joined, settings.hidden, out, settings.norm) for out in widths))


class Patterns(nn.Module):
    """`[..., lines, D]` to `[..., subsets, L, D]`: L learned vectors attend to a subset's lines."""

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(settings.slots, settings.pattern_width))
        self.transformer = Transformer(settings.pattern_width, settings.heads, settings.depth)

    def forward(self, lines: Tensor, subsets: Subsets) -> Tensor:
        slots = len(self.vectors)
        tokens = torch.cat([self.vectors.expand(*lines.shape[:-2], -1, -1), lines], dim=-2)
        own = torch.arange(slots, device=lines.device).expand(len(subsets.lines), -1)
        groups = torch.cat([own, slots + subsets.lines], dim=1)
        return self.transformer(tokens, groups, keep=slots)


class Consistency(nn.Module):
    """`[..., subsets, D]` to a score `[..., circles]` for how well each circle agrees."""

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        width = settings.pattern_width
        self.transformer = Transformer(width, settings.heads, settings.depth)
        self.score = Block(width, width, 1, settings.norm)

    def forward(self, patterns: Tensor, subsets: Subsets) -> Tensor:
        return self.score(self.transformer(patterns, subsets.circles)).float().mean((-2, -1))

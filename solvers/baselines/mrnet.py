"""MRNet (Benny, Pekar and Wolf, 2021). Its tokens are the maps of its first, finest stage."""

from dataclasses import replace
from math import ceil

import torch
from torch import Tensor, nn

from rpmbench import Phase
from rpmbench.nn import Reading, Terms

from .blocks import (
    COLUMNS,
    ROWS,
    BasicBlock,
    GridEncoder,
    Network,
    as_maps,
    as_tokens,
    binary_losses,
    conv,
    lines,
    normed,
)
from .settings import MrNetSettings


class Scale(nn.Module):
    """From every panel's tokens `[B, 8 + K, N, C]` to a vector `[B × K, F]` for each option."""

    def __init__(self, settings: MrNetSettings, width: int, kernel: int, *reduce: nn.Module):
        super().__init__()
        self.axes = (ROWS, COLUMNS) if settings.columns else (ROWS,)
        blocks = (BasicBlock(width, width, kernel=kernel) for _ in range(settings.blocks))
        self.relation = nn.Sequential(conv(3 * width, width, kernel), *blocks)
        self.ends = nn.ModuleList(
            nn.Sequential(conv(width, width, kernel), ScaleOnlyNorm(width)) for _ in self.axes
        )
        self.reduce = nn.Sequential(*reduce)

    def forward(self, tokens: Tensor) -> Tensor:
        pattern: Tensor | int = 0
        for axis, end in zip(self.axes, self.ends, strict=True):
            stacked = torch.cat(lines(tokens[:, :8], tokens[:, 8:], axis), dim=-1)
            features = as_tokens(end(self.relation(as_maps(stacked))), len(tokens))
            a, b, c = features.tensor_split([1, 2], dim=1)
            pattern = pattern + (1 - (a - b).square()) - (b - c).square() - (c - a).square()
        return self.reduce(as_maps(torch.as_tensor(pattern))).mean((2, 3))


class ScaleOnlyNorm(nn.BatchNorm2d):
    """A bias would cancel in the differences that follow."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels)
        self.bias = None  # type: ignore[assignment]


def _hidden(inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(
        *(nn.Linear(inputs, 8 * width, bias=False), nn.BatchNorm1d(8 * width), nn.ReLU()),
        *(nn.Linear(8 * width, 4 * width, bias=False), nn.BatchNorm1d(4 * width), nn.ReLU()),
    )


class MrNet(Network):
    binary = True
    refines = True

    def __init__(self, settings: MrNetSettings) -> None:
        super().__init__()
        one, two, four, eight = (settings.width * factor for factor in (1, 2, 4, 8))
        self.encoder = GridEncoder(
            normed(conv(1, one, 7, 2)), normed(conv(one, two, 3, 2)), black=-1
        )
        whole = nn.Conv2d(four, eight, ceil(settings.pixels / 32), bias=False)  # leaves one place
        self.coarser = nn.ModuleList(
            [
                nn.Sequential(normed(conv(two, two, 3, 2)), normed(conv(two, four, 3, 2))),
                nn.Sequential(normed(conv(four, four, 3, 2)), normed(whole)),
            ]
        )
        self.scales = nn.ModuleList(
            [
                Scale(settings, two, 3, BasicBlock(two, four, 2), BasicBlock(four, four, 2)),
                Scale(settings, four, 3, BasicBlock(four, eight, 2), BasicBlock(eight, four, 2)),
                Scale(
                    settings,
                    eight,
                    1,
                    normed(conv(eight, four, 1)),
                    BasicBlock(four, four, kernel=1),
                ),
            ]
        )
        self.heads = nn.ModuleList(
            nn.Sequential(_hidden(four, one), nn.Linear(four, 1)) for _ in range(3)
        )
        self.hidden = _hidden(3 * four, one)
        self.score = nn.Linear(four, 1)
        self.assemble(settings.pixels, kaiming=True)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        levels = [torch.cat([context, options], dim=1)]
        for stage in self.coarser:
            levels.append(as_tokens(stage(as_maps(levels[-1])), len(context)))
        vectors = [scale(tokens) for scale, tokens in zip(self.scales, levels, strict=True)]
        sides = torch.cat(
            [head(vector) for head, vector in zip(self.heads, vectors, strict=True)], dim=1
        )
        reading = self.reading(self.hidden(torch.cat(vectors, dim=1)), len(context))
        return replace(reading, side_scores=sides.view(len(context), -1, 3))

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        terms = super().choice_loss(reading, answer, phase)
        if reading.side_scores is None:
            return terms
        losses = binary_losses(reading.side_scores, answer)
        # In the second phase a head counts for more, the likelier it found the truth.
        weights = (-losses.detach()).exp().softmax(-1) if phase == "refine" else 1 / 3
        return terms | {"scales": (weights * losses).sum(-1).mean()}

"""PredRNet (Yang et al., 2023 and 2025). A completion is an image: 9 panels high, N places wide."""

from dataclasses import replace
from itertools import pairwise

import torch
from torch import Tensor, nn

from rpmbench.nn import Reading, constant

from .blocks import COLUMNS, AdaptivePool, GridEncoder, Network, completions, conv, normed
from .settings import PredRNetSettings


class EncoderBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            normed(conv(inputs, outputs, stride=2)),
            normed(conv(outputs, outputs)),
            normed(conv(outputs, outputs)),
            Dropout(dropout),
        )
        self.shortcut = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True), normed(conv(inputs, outputs, 1), relu=False)
        )

    def forward(self, maps: Tensor) -> Tensor:
        return self.branch(maps) + self.shortcut(maps)


class Dropout(nn.Dropout):
    """On a CPU, torch's own takes longer to draw its mask than the convolutions take to run."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.is_cpu and input.numel() % 4 == 0):
            return super().forward(input)
        words = torch.empty(input.numel() // 4, dtype=torch.int64).random_(-(2**63), None)
        kept = words.view(torch.int16) >= round(self.p * 2**16) - 2**15  # four draws from each
        mask = kept.to(input.dtype).div_(1 - self.p).view(input.permute(0, 2, 3, 1).shape)
        return input * mask.permute(0, 3, 1, 2)


class ReasoningBlock(nn.Module):
    """Replaces the ninth row with the error of its prediction from the other eight."""

    def __init__(self, settings: PredRNetSettings) -> None:
        super().__init__()
        width, expansion = settings.width, settings.expansion
        self.predict = normed(nn.Conv2d(width, width, (8, 1), bias=False))
        self.branch = nn.Sequential(
            normed(conv(width, expansion)),
            normed(conv(expansion, width)),
            Dropout(settings.dropout),
        )
        self.shortcut = normed(conv(width, width, 1), relu=False)

    def forward(self, image: Tensor) -> Tensor:
        context, ninth = image.split([8, 1], dim=2)
        error = ninth.relu() - self.predict(context)
        return self.branch(torch.cat([context, error], dim=2)) + self.shortcut(image)


class PredRNet(Network):
    binary = True

    def __init__(self, settings: PredRNetSettings) -> None:
        super().__init__()
        self.columns = settings.columns
        blocks = (
            EncoderBlock(*pair, settings.dropout) for pair in pairwise((1, *settings.channels))
        )
        narrowing = normed(conv(settings.channels[-1], settings.width, 1), relu=False)
        self.encoder = GridEncoder(*blocks, narrowing, black=-1)
        self.hidden = nn.Sequential(
            *(ReasoningBlock(settings) for _ in range(settings.blocks)),
            *(nn.Flatten(), AdaptivePool(settings.pooled)),
            nn.Linear(settings.pooled, settings.hidden, bias=False),
            *(nn.BatchNorm1d(settings.hidden), nn.ReLU(), nn.Dropout(settings.score_dropout)),
        )
        self.score = nn.Linear(settings.hidden, 1)
        self.assemble(settings.pixels)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        by_column = constant(sum(COLUMNS, ()), context.device)
        orders = [context, context.index_select(1, by_column)] if self.columns else [context]
        hidden = [self.hidden(completions(order, options).permute(0, 3, 1, 2)) for order in orders]
        reading = self.reading(torch.stack(hidden).mean(0), len(context))
        return replace(reading, scores=len(orders) * reading.scores)  # the sum of their scores

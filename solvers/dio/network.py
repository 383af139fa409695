"""DIO: encoder, lines, patterns, consistency. Shapes are named as in `rpmbench.nn`."""

import math
from dataclasses import replace

import torch
import torch.nn.functional as F
from einops import rearrange
from torch import Tensor, nn

from rpmbench import Phase
from rpmbench.nn import Reading, Terms, TokenNetwork, TokenShape, gather

from . import light, published
from .encoders import ENCODERS
from .settings import DioSettings
from .subsets import subsets

REASONERS = {"transformer": published, "light": light}


class MeanPool(nn.Module):
    """Patterns `[B, N, L, subsets, D]` to `[B, L, subsets, D]`."""

    def forward(self, patterns: Tensor) -> Tensor:
        return patterns.mean(1)


class LearnedPool(nn.Module):
    """A linear map in place of the mean, so that a pattern need not say which token it is from."""

    def __init__(self, shape: TokenShape) -> None:
        super().__init__()
        self.slots, width = shape.patterns, shape.patterns * shape.pattern_width
        self.map = nn.Linear(shape.tokens * width, width)

    def forward(self, patterns: Tensor) -> Tensor:
        pooled = self.map(rearrange(patterns, "b n l s d -> b s (n l d)"))
        return rearrange(pooled, "b s (l d) -> b l s d", l=self.slots)


class DioNetwork(TokenNetwork):
    """After the encoder, every token position is treated alone, with shared weights."""

    static = True

    def __init__(self, settings: DioSettings, spare: bool = False) -> None:
        super().__init__()
        self.settings, self.pixels, self.noise = settings, settings.pixels, settings.noise
        sizes = (settings.tokens, settings.width, settings.slots, settings.pattern_width)
        self.shape = TokenShape(*sizes, settings.pixels, apart=True)
        reasoner = REASONERS[settings.reasoner]
        encoded = replace(settings, width=2 * settings.width) if spare else settings
        self.encoder = ENCODERS[settings.encoder](encoded)
        self.lines = reasoner.Lines(settings)
        self.patterns = reasoner.Patterns(settings)
        self.consistency = reasoner.Consistency(settings)
        self.pool = LearnedPool(self.shape) if settings.pooling == "learned" else MeanPool()

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        settings = self.settings
        plan = subsets(options.shape[1], settings.axes, settings.combinations, options.device)
        tokens = torch.cat([context, options], dim=1).transpose(1, 2)  # [B, N, 8 + K, d]
        lines = self.lines(gather(tokens, plan.panels).flatten(-2))  # [B, N, lines, D]
        patterns = self.patterns(lines, plan).transpose(2, 3)  # [B, N, L, subsets, D]
        agreement = self.consistency(patterns, plan)  # [B, N, L, circles]
        token_scores = agreement.unflatten(3, (options.shape[1], -1)).mean((2, 4)).mT  # [B, K, N]

        of_option = plan.circles.view(options.shape[1], -1)
        pooled = gather(self.pool(patterns), of_option).mean(-2).transpose(1, 2)  # [B, K, L, D]
        return Reading(token_scores.mean(2), pooled, token_scores)

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        scores, answer = reading.scores.float(), answer[:, None]
        wrong = scores.scatter(1, answer, -math.inf).logsumexp(1)
        shortfall = wrong - scores.gather(1, answer)[:, 0]  # Eq. 8, which has no lower bound
        if self.settings.loss == "margin":
            shortfall = F.softplus(shortfall - math.log(self.settings.delta))
        return {"choice": shortfall.mean()}

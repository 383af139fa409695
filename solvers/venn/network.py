"""venn: regions, fields, and one reasoner for them all. Shapes are named as in `rpmbench.nn`."""

from dataclasses import dataclass, field

import numpy as np
import torch
from einops import rearrange
from torch import Tensor, nn

from rpmbench import Phase
from rpmbench.nn import Reading, Terms, TokenNetwork, TokenShape, without_autocast

from .borders import WHITE
from .fields import Fields, FigureFields, StrokeFields
from .reasoner import Reasoner
from .regions import survey
from .scene import PIXELS, WIDTH, Scene
from .settings import VennSettings

SURVEYED_AT_ONCE = 64  # panels, which stay in the CPU's cache
PATTERN = 64


@dataclass(frozen=True)
class VennReading(Reading):
    own_losses: Terms = field(default_factory=dict)  # which need no answer


class Surveyor(nn.Module):
    """The encoder, which has no weights. A panel's one token holds all its measurements."""

    def __init__(self, settings: VennSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, panels: Tensor) -> Tensor:
        parts = (part.mul(WHITE).add_(0.5).byte().cpu() for part in panels.split(SURVEYED_AT_ONCE))
        rows = np.concatenate([survey(part.numpy(), self.settings) for part in parts])
        return torch.as_tensor(rows[:, None], device=panels.device)


class VennNetwork(TokenNetwork):
    pixels = PIXELS

    def __init__(self, settings: VennSettings, columns: bool, patterns: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.shape = TokenShape(1, WIDTH, 1, PATTERN, PIXELS)
        self.encoder = Surveyor(settings)
        self.figures = FigureFields(settings)
        self.strokes = StrokeFields(settings) if settings.strokes else None
        count = settings.groups * len(FigureFields.ATTRIBUTES)
        count += settings.strokes * len(StrokeFields.ATTRIBUTES)
        self.reasoner = Reasoner(settings, count, columns)
        self.pool = nn.Linear(count * settings.hidden, PATTERN) if patterns else None

    def perceive(self, scene: Scene) -> tuple[Fields, Terms]:
        fields, losses = self.figures(scene)
        if self.strokes is None:
            return fields, losses
        more_fields, more_losses = self.strokes(scene)
        return Fields.join(fields, more_fields), losses | more_losses

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        with without_autocast():  # bf16 cannot tell neighbouring sizes apart
            fields, losses = self.perceive(Scene.of(torch.cat([context, options], dim=1)[:, :, 0]))
            votes, hidden = self.reasoner(fields)
        patterns = None
        if self.pool is not None:
            patterns = self.pool(rearrange(hidden.sum(2), "b f k h -> b k 1 (f h)"))
        return VennReading(votes.sum((1, 2)), patterns, own_losses=losses)

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        assert isinstance(reading, VennReading)
        return super().choice_loss(reading, answer, phase) | reading.own_losses

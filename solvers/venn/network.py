"""venn: regions, fields, and one reasoner for them all. Shapes are named as in `rpmbench.nn`."""

from dataclasses import dataclass, field

import torch
from einops import rearrange
from torch import Tensor, nn

from rpmbench import Phase
from rpmbench.nn import (
    Explanation,
    FixedEncoder,
    Reading,
    Terms,
    TokenNetwork,
    TokenShape,
    without_autocast,
)

from .borders import WHITE, Floats, Pixels
from .explanation import explain
from .fields import Fields, FigureFields, Greys, StrokeFields
from .reasoner import Reasoner
from .regions import survey
from .scene import WIDTH, Scene
from .settings import PIXELS, VennSettings

PATTERN = 64


@dataclass(frozen=True)
class VennReading(Reading):
    own_losses: Terms = field(default_factory=dict)  # which need no answer


class Surveyor(FixedEncoder):
    """A panel's one token holds all its measurements."""

    def __init__(self, settings: VennSettings) -> None:
        super().__init__()
        self.settings = settings

    def measure(self, images: Pixels) -> Floats:
        return survey(images, self.settings)[:, None]


class VennNetwork(TokenNetwork):
    pixels = PIXELS
    static = True

    def __init__(self, settings: VennSettings, columns: bool, patterns: bool = False) -> None:
        super().__init__()
        self.settings = settings
        self.shape = TokenShape(1, WIDTH, 1, PATTERN, PIXELS)
        self.encoder = Surveyor(settings)
        self.greys = Greys()
        self.figures = FigureFields(settings)
        self.strokes = StrokeFields(settings) if settings.strokes else None
        count = settings.groups * len(FigureFields.ATTRIBUTES)
        count += settings.strokes * len(StrokeFields.ATTRIBUTES)
        self.reasoner = Reasoner(settings, count, columns)
        self.pool = nn.Linear(count * settings.hidden, PATTERN) if patterns else None

    def perceive(self, scene: Scene) -> tuple[Fields, Terms]:
        fields, losses = self.figures(scene, self.greys)
        if self.strokes is None:
            return fields, losses
        more_fields, more_losses = self.strokes(scene, self.greys)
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

    @torch.no_grad()
    def explain(self, panels: Tensor) -> Explanation:
        scene = Scene.of(self.encoder(panels)[None, :, 0])
        members, fields = self.figures.groups(scene)[0], self.perceive(scene)[0]
        votes = self.reasoner(fields)[0][0]
        images = (WHITE * panels).round().byte().cpu().numpy()
        return explain(images, self.settings, members, fields, votes)

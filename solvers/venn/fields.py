"""The learned half of perception. A field is one attribute of one group, such as its greys."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from einops import einsum, rearrange, repeat
from torch import Tensor, nn

from rpmbench.nn import Terms

from .borders import WHITE
from .layers import mlp
from .palette import VALUES, match
from .scene import CELLS, WAVES, Scene
from .settings import PIXELS, VennSettings
from .sizes import SIZES, misalignment, sized

FORM = 8  # numbers in a form. Every other value is padded to as many.
TYPICAL = 12  # a radius, in pixels
# Greys and places run from 0 to 1. Until the scales have learned better, so many steps are told
# apart in that range, and an amount has half as many.
STEPS = 16


@dataclass(frozen=True)
class Fields:
    sets: Tensor  # [B, fields, panels, VALUES + 1]: how surely each panel shows each value
    counts: Tensor  # [B, fields, VALUES + 1]: how much each value counts
    amounts: Tensor  # [B, fields, panels]: each panel's mean value

    @staticmethod
    def join(*parts: Fields) -> Fields:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Fields(*(torch.cat(column, dim=1) for column in columns))


class Scales(nn.Module):
    """Learned factors, one for each attribute. They say how fine a difference matters."""

    def __init__(self, *first: float) -> None:
        super().__init__()
        self.half_logs = nn.Parameter(torch.tensor(first).log() / 2)  # halves learn twice as fast

    def forward(self) -> Tensor:
        return (2 * self.half_logs).exp()


class Greys(nn.Module):
    """Greys as values and as amounts. Figures and strokes share it, so either teaches both."""

    def __init__(self) -> None:
        super().__init__()
        self.scales = Scales(STEPS, STEPS / 2)

    def forward(self, grey: Tensor) -> tuple[Tensor, Tensor]:
        (sharpness, unit), dark = self.scales(), 1 - grey / WHITE
        return sharpness * (dark[..., None] - 0.5), unit * dark


class Groups(nn.Module):
    """How much each figure belongs to each group, by its place and size: `[B, panels, N, G]`."""

    def __init__(self, groups: int) -> None:
        super().__init__()
        self.sort = mlp(12, 32, groups) if groups > 1 else None

    def forward(self, scene: Scene) -> Tensor:
        present = scene.present[..., None]
        if self.sort is None:
            return present
        place = 2 * scene.centre / PIXELS - 1
        angles = math.pi * torch.cat([place, 2 * place], dim=-1)
        size = 2 * (scene.radius / TYPICAL).log()
        looks = torch.stack([size, scene.grey == WHITE], dim=-1)
        features = torch.cat([2 * place, angles.sin(), angles.cos(), looks], dim=-1)
        return present * (3 * self.sort(features)).sigmoid()


class Forms(nn.Module):
    """Each figure's form `[..., FORM]`, and the rank of that form in a progression."""

    def __init__(self, hidden: int) -> None:
        super().__init__()
        self.features = nn.Sequential(mlp(3 * WAVES + 3, hidden, hidden), nn.ReLU())
        self.refine, self.rank = nn.Linear(hidden, FORM), nn.Linear(hidden, 1)
        self.project = nn.Linear(3 * WAVES, FORM, bias=False)  # tells forms apart from the start
        nn.init.normal_(self.project.weight, std=FORM**-0.5)
        nn.init.zeros_(self.rank.weight)

    def forward(self, scene: Scene) -> tuple[Tensor, Tensor]:
        waves = scene.relative(scene.waves)
        small = 6 / (scene.radius[..., None] + 2) - 0.5  # and so ragged
        features = self.features(torch.cat([2 * waves, scene.traits, small], dim=-1))
        form = self.project(torch.cat([waves, scene.relative(scene.heights)], dim=-1))
        return form + self.refine(features), self.rank(features)[..., 0]


class FigureFields(nn.Module):
    ATTRIBUTES = ("grey", "size", "form", "place", "number")

    def __init__(self, settings: VennSettings) -> None:
        super().__init__()
        self.alignment = settings.alignment
        self.groups, self.forms = Groups(settings.groups), Forms(settings.hidden)
        self.sizes = SIZES[settings.sizes]()
        self.powers = nn.Parameter(torch.zeros(2))  # sizes may step evenly in length, or in area
        self.reading_order = nn.Parameter(torch.zeros(2))  # the direction in which places rise
        self.sharpness = Scales(STEPS / 2, 1, STEPS)
        self.units = Scales(STEPS / 2, 1, STEPS / 2, 1)

    def forward(self, scene: Scene, greys: Greys) -> tuple[Fields, Terms]:
        members, (form, rank) = self.groups(scene), self.forms(scene)
        stretch, margin = self.sizes(scene)
        size = sized(scene, stretch, margin)
        powers = 1 + 2 * self.powers
        warped = torch.expm1(powers * (size[..., None] / TYPICAL).log()) / powers
        size_value, size_amount = warped.unbind(-1)

        (grey, darkness), place = greys(scene.grey), scene.centre / PIXELS - 0.5
        measures = (size_value[..., None], form, place)
        values = [grey, *map(torch.mul, self.sharpness(), measures, strict=True)]
        sharpened = torch.stack([F.pad(one, (0, FORM - one.shape[-1])) for one in values], 1)
        matches, counts = match(sharpened, scene.present[:, None].expand(sharpened.shape[:-1]))
        sets = (matches[:, None] * rearrange(members, "b p n g -> b g 1 p n 1")).amax(-2)

        number = members.sum(2).mT[:, :, None]
        numbers = 1 - (number[..., None] - torch.arange(VALUES + 1, device=number.device)).abs()
        units = self.units()
        ranks = torch.stack([size_amount, rank, place @ self.reading_order], dim=-1) * units[:-1]
        ordered = torch.cat([darkness[..., None], ranks], dim=-1)
        means = einsum(ordered, members, "b p n a, b p n g -> b g a p") / (number + 1e-3)
        amounts = torch.cat([means, number * units[-1]], dim=2)

        counts = F.pad(counts, (0, 0, 0, 1), value=1)
        fields = Fields(
            torch.cat([sets, numbers.relu()], dim=2).flatten(1, 2),
            repeat(counts, "b a v -> b (g a) v", g=members.shape[-1]),
            amounts.flatten(1, 2),
        )
        if not (self.training and self.alignment):
            return fields, {}
        return fields, {"alignment": self.alignment * misalignment(scene, size, stretch, members)}


class StrokeFields(nn.Module):
    """Strokes cross and hide each other, so their patterns are learned by redrawing them."""

    ATTRIBUTES = ("grey", "pattern")
    SPARSITY = 1 / 30

    def __init__(self, settings: VennSettings) -> None:
        super().__init__()
        self.reconstruction = settings.reconstruction
        self.detect = nn.Linear(CELLS**2, VALUES + 1)
        self.templates = nn.Linear(VALUES + 1, CELLS**2, bias=False)

    def forward(self, scene: Scene, greys: Greys) -> tuple[Fields, Terms]:
        (grey, darkness), present = greys(scene.stroke_grey), scene.stroked
        matches, counts = match(grey, present)
        shades = (matches * present[..., None]).amax(-2)
        patterns, losses = (0.3 * self.detect(scene.ink)).sigmoid(), {}
        if self.training and self.reconstruction:
            error = self._error(patterns[:, :8], scene.ink[:, :8]) + self.SPARSITY * patterns.mean()
            patterns, losses = patterns.detach(), {"reconstruction": self.reconstruction * error}
        # Patterns have no order. But a field with no amounts could be told apart, and ignored.
        index = torch.arange(VALUES + 1, device=patterns.device)
        fields = Fields(
            torch.stack([shades, patterns], dim=1),
            torch.stack([counts, torch.ones_like(counts)], dim=1),
            torch.stack([_mean(darkness, present), _mean(index, patterns)], dim=1),
        )
        return fields, losses

    def _error(self, patterns: Tensor, ink: Tensor) -> Tensor:
        """Cross-entropy, where a cell stays blank only if no pattern inks it (a noisy OR)."""
        rate = patterns @ F.softplus(12 * self.templates.weight.T - 3) + 1e-3
        return ((1 - ink) * rate - ink * (-torch.expm1(-rate)).log()).mean()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(-1) / (weights.sum(-1) + 1e-3)

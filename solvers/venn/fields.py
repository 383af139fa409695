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
from .scene import CELLS, PIXELS, WAVES, Scene
from .settings import VennSettings
from .sizes import SIZES, misalignment, sized

FORM = 8  # numbers in a form. Every other value is padded to as many.
TYPICAL = 12  # a radius, in pixels


@dataclass(frozen=True)
class Fields:
    sets: Tensor  # [B, fields, panels, VALUES + 1]: how surely each panel shows each value
    counts: Tensor  # [B, fields, VALUES + 1]: how much each value counts
    amounts: Tensor  # [B, fields, panels]: each panel's mean value, or 0 if values have no order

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
        small = X.rin * (6 / (scene.radius[..., None] + 2) - .5)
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
        self.sharpness = Scales(1 / 12, 10, 1, 1 / 16)
        self.units = Scales(1 / 25, 6, 1, 1)

    def forward(self, scene: Scene) -> tuple[Fields, Terms]:
        members, (form, rank) = self.groups(scene), self.forms(scene)
        stretch, margin = self.sizes(scene)
        size = sized(scene, stretch, margin)
        powers = 1 + 2 * self.powers
        size_value, size_amount = (((size[..., None] / TYPICAL) ** powers - 1) / powers).unbind(-1)

        grey, place = scene.grey - WHITE / 2, scene.centre - PIXELS / 2
        values = [grey[..., None], size_value[..., None], form, place]
        padded = torch.stack([F.pad(value, (0, FORM - value.shape[-1])) for value in values], 1)
        sharpened = padded * self.sharpness()[:, None, None, None]
        matches, counts = match(sharpened, scene.present[:, None].expand(sharpened.shape[:-1]))
        sets = (matches[:, None] * rearrange(members, "b p n g -> b g 1 p n 1")).amax(-2)

        number = members.sum(2).mT[:, :, None]
        numbers = (1 - (number[..., None] - torch.arange(VALUES + 1, device=number.device)).abs())
        ordered = torch.stack([WHITE - scene.grey, size_amount, rank], dim=-1)
        means = einsum(ordered, members, "b p n a, b p n g -> b g a p") / (number + 1e-3)
        amounts = torch.cat([means, number], dim=2) * self.units()[:, None]

        counts = F.pad(counts, (0, 0, 0, 1), value=1)
        fields = Fields(
            torch.cat([sets, numbers.relu()], dim=2).flatten(1, 2),
            repeat(counts, "b a v -> b (g a) v", g=members.shape[-1]),
            torch.cat([amounts[:, :, :3], 0 * number, amounts[:, :, 3:]], dim=2).flatten(1, 2),
        )
        if not (self.training and self.alignment):
            return fields, {}
        return fields, {"alignment": self.alignment * misalignment(scene, size, stretch, members)}


class StrokeFields(nn.Module):
    ATTRIBUTES = ("grey", "pattern")

    def __init__(self, settings: VennSettings) -> None:
        super().__init__()
        self.reconstruction = settings.reconstruction
        self.scales = Scales(1 / 12, 1 / 25)
        self.detect = nn.Linear(CELLS**2, VALUES + 1)
        self.redraw = nn.Linear(VALUES + 1, CELLS**2)

    def forward(self, scene: Scene) -> tuple[Fields, Terms]:
        (sharpness, unit), present = self.scales(), scene.stroked
        matches, counts = match(sharpness * (scene.stroke_grey[..., None] - WHITE / 2), present)
        greys = (matches * present[..., None]).amax(-2)
        darkness = unit * ((WHITE - scene.stroke_grey) * present).sum(-1) / (present.sum(-1) + 1e-3)
        patterns = (X.pg * self.detect(scene.ink) + X.pb).sigmoid()
        fields = Fields(
            torch.stack([greys, patterns], dim=1),
            torch.stack([counts, torch.ones_like(counts)], dim=1),
            torch.stack([darkness, torch.zeros_like(darkness)], dim=1),
        )
        if not (self.training and self.reconstruction):
            return fields, {}
        redrawn = X.dg * self.redraw(patterns[:, :8]) - 3  # most cells are blank
        if X.noisy:
            redrawn = (patterns[:, :8] @ F.softplus(X.dg * self.redraw.weight.T + X.db)) + 1e-3
            error = -(scene.ink[:, :8] * (-torch.expm1(-redrawn)).log() - (1 - scene.ink[:, :8]) * redrawn).mean()
        else: error = F.binary_cross_entropy_with_logits(redrawn, scene.ink[:, :8])
        return fields, {"reconstruction": self.reconstruction * error + X.sparse * patterns.mean()}
from types import SimpleNamespace
X=SimpleNamespace(rin=0,pg=1,pb=0,dg=4,db=-3,noisy=0,sparse=0)

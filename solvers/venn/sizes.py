"""One scale of size for all forms: a star has less area than a square of the same size."""

import torch
from torch import Tensor, nn

from .layers import mlp
from .scene import WAVES, Scene


class SizeTable(nn.Module):
    """Corrects by a figure's symmetry. That hides its size, so new sizes need nothing new."""

    ROUND = 0.008  # a figure with no higher wave than this has no corners
    SPIKY = 1.7  # the k-th wave of a convex figure is no higher than about 1 / k²

    def __init__(self) -> None:
        super().__init__()
        self.stretch = nn.Parameter(torch.zeros(2 * (WAVES + 1)))
        self.margin = nn.Parameter(torch.zeros(4))

    def forward(self, scene: Scene) -> tuple[Tensor, Tensor]:
        height, wave = scene.heights.max(-1)
        spiky = (height * (wave + 2) ** 2 > self.SPIKY).long()
        symmetry = (wave + 1) * (height > self.ROUND)
        return self.stretch[2 * symmetry + spiky] / 2, 2 * self.margin[
            2 * (scene.grey == 0) + spiky
        ]


class SizeNetwork(nn.Module):
    """Corrects by all of a figure's traits, which copes with small and ragged ones."""

    NOISE = 0.2  # in training, or it would tell sizes by their raggedness

    def __init__(self) -> None:
        super().__init__()
        self.correct = mlp(WAVES + 2, 32, 2, silent=True)

    def forward(self, scene: Scene) -> tuple[Tensor, Tensor]:
        form, black = scene.traits.split(WAVES + 1, dim=-1)
        if self.training:
            form = form + self.NOISE * torch.randn_like(form)
        stretch, margin = self.correct(torch.cat([form, black], dim=-1)).unbind(-1)
        return stretch / 5, margin


SIZES = {"table": SizeTable, "network": SizeNetwork}


def sized(scene: Scene, stretch: Tensor, margin: Tensor) -> Tensor:
    return (scene.radius + margin).clamp(min=0.5) * stretch.exp()


def misalignment(scene: Scene, size: Tensor, stretch: Tensor, members: Tensor) -> Tensor:
    """How much sizes differ within a puzzle's groups, whatever the forms. It needs no labels.

    This is the likelihood of the radii, if differences of log size follow a Laplace distribution.
    """
    logs, members = size.log(), members.detach()
    pairs = members @ members.roll(1, dims=1).mT  # each figure, with those of the panel before
    gap = _mean((logs[..., None] - logs.roll(1, dims=1)[..., None, :]).abs(), pairs)
    growth = logs - scene.radius.log()
    slope = _mean(stretch - growth, scene.present)  # or one size for all would do best
    return (gap + 1e-3).log() - slope + _mean(growth, scene.present) ** 2


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / (weights.sum() + 1e-3)

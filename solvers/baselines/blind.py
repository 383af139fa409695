"""A network that scores each option by how it compares with the others, and sees no context."""

import torch
from torch import Tensor, nn

from rpmbench.nn import Model

from .blocks import GridEncoder, halvings, measure, mlp
from .settings import BlindSettings


class Blind(Model):
    static = True

    def __init__(self, settings: BlindSettings) -> None:
        super().__init__()
        self.pixels, width = settings.pixels, settings.width
        grid = GridEncoder(*halvings(settings.channels), black=1, white=0)
        places, channels = measure(grid, settings.pixels)
        self.encoder = nn.Sequential(grid, nn.Flatten(), mlp(places * channels, 2 * width, width))
        self.compare = mlp(width, width, width)
        self.score = mlp(2 * width, width, 1)

    def forward(self, panels: Tensor) -> Tensor:
        options = self.encoder(panels[:, 8:].flatten(0, 1)).unflatten(0, (-1, 8))
        likeness = self.compare((options[:, :, None] - options[:, None]).abs()).mean(2)
        return self.score(torch.cat([options, likeness], dim=2))[..., 0]

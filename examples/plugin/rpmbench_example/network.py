"""A token network: an encoder of single panels, and a reasoner for any number of options."""

import torch
from torch import nn

from rpmbench.nn import Reading, TokenNetwork, TokenShape


class RowsNetwork(TokenNetwork):
    pixels = 40

    def __init__(self, width):
        super().__init__()
        self.shape = TokenShape(tokens=4, width=8, patterns=1, pattern_width=width, pixels=40)
        self.encoder = nn.Sequential(
            *(nn.Flatten(), nn.Linear(40 * 40, width), nn.LayerNorm(width), nn.ReLU()),
            *(nn.Linear(width, 4 * 8), nn.Unflatten(1, (4, 8))),
        )
        self.row = nn.Sequential(nn.Linear(3 * 32, width), nn.ReLU(), nn.Linear(width, width))

    def reason(self, context, options):
        context, options = context.flatten(2), options.flatten(2)
        given = self.row(context[:, :6].reshape(-1, 2, 3 * 32))
        start = context[:, None, 6:].flatten(2).expand(-1, options.shape[1], -1)
        third = self.row(torch.cat([start, options], dim=2))[:, :, None]
        scores = -(third - given[:, None]).square().mean(3).sum(2)
        return Reading(scores, patterns=third)

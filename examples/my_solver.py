"""A whole solver: `rpmbench run --solver examples/my_solver.py:RowNet --task i-raven-center`."""

import torch
from torch import nn


class RowNet(nn.Module):
    pixels = 40

    def __init__(self):
        super().__init__()
        self.see = nn.Sequential(nn.Flatten(2), nn.Linear(1600, 64), nn.LayerNorm(64), nn.ReLU())
        self.row = nn.Sequential(nn.Linear(3 * 64, 128), nn.ReLU(), nn.Linear(128, 32))

    def forward(self, panels):  # [B, 16, 40, 40] to [B, 8]
        context, options = self.see(1 - panels).split(8, dim=1)
        given = self.row(context[:, :6].reshape(-1, 2, 3 * 64))
        start = context[:, None, 6:].flatten(2).expand(-1, 8, -1)
        third = self.row(torch.cat([start, options], dim=2))
        return -(third[:, :, None] - given[:, None]).square().mean(3).sum(2)

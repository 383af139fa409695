"""WReN (Barrett et al., 2018): a relation network over the pairs of panels in a completion."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench.nn import Reading

from .blocks import GridEncoder, Network, halvings, measure, mlp
from .settings import WrenSettings

OUTPUTS = 13  # a score, and twelve bits of a rule label that only PGM has, and that go unused


class Wren(Network):
    def __init__(self, settings: WrenSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = GridEncoder(*halvings(settings.channels, padding=0))
        places, channels = measure(self.encoder, settings.pixels)
        self.embed = nn.Linear(places * channels + 9, width)
        self.join = nn.Linear(2 * width, settings.pairs[0])
        self.relate = nn.Sequential(
            nn.ReLU(inplace=True), mlp(*settings.pairs, width), nn.ReLU(inplace=True)
        )
        self.hidden = nn.Sequential(
            mlp(width, width, width), nn.ReLU(), nn.Dropout(settings.score_dropout)
        )
        self.score = nn.Linear(width, OUTPUTS)
        self.assemble(settings.pixels)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        panels = torch.cat([context, options], dim=1).flatten(2)
        places = torch.arange(panels.shape[1], device=panels.device).clamp(max=8)
        tags = torch.eye(9, device=panels.device, dtype=panels.dtype)[places]
        panels = self.embed(torch.cat([panels, tags.expand(len(panels), -1, -1)], dim=2))

        # The first layer is linear, so each panel goes through each half of it only once.
        halves = self.join.weight.chunk(2, dim=1)
        left, right = F.linear(panels, halves[0], self.join.bias), F.linear(panels, halves[1])
        before = self.relate(left[:, :, None] + right[:, None, :8]).sum(2)  # [B, 8 + K, width]
        after = self.relate(right[:, 8:, None] + left[:, None, :8]).sum(2)  # [B, K, width]
        relations = before[:, :8].sum(1, keepdim=True) + before[:, 8:] + after
        return self.reading(self.hidden(relations.flatten(0, 1)), len(context))

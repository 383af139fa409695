"""SCL (Wu, Dong, Grosse and Ba, 2020): objects, then attributes, then relations."""

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from rpmbench.nn import Reading

from .blocks import GridEncoder, Network, completions, halvings, measure, mlp
from .settings import SclSettings

GROUP = 8  # attributes that come from one share of the objects' columns


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential()
        for _ in range(2):
            self.branch.extend([nn.LayerNorm(width), nn.ReLU(), layer := nn.Linear(width, width)])
            nn.init.normal_(layer.weight, std=0.005)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class Scl(Network):
    """It has no grid, so its features are dealt out to four tokens."""

    def __init__(self, settings: SclSettings) -> None:
        super().__init__()
        features = settings.groups * GROUP
        objects = GridEncoder(*halvings(settings.channels), white=255)
        places, channels = measure(objects, settings.pixels)
        self.encoder = nn.Sequential(
            *(objects, Rearrange("p place c -> p c place"), nn.Linear(places, features)),
            Rearrange("p c (group column) -> p group (c column)", column=GROUP),
            *(mlp(channels * GROUP, settings.hidden, GROUP), Residual(GROUP)),
            *(nn.Flatten(), Residual(features), nn.Unflatten(1, (4, -1))),
        )
        self.relations = nn.ModuleList(
            mlp(9, *settings.relation_widths, 1) for _ in range(settings.relations)
        )
        self.offsets = nn.ModuleList(Residual(1) for _ in range(settings.relations))
        self.hidden = nn.Sequential(
            nn.Linear(features * settings.relations, settings.hidden), nn.ReLU()
        )
        self.score = nn.Linear(settings.hidden, 1)
        self.assemble(settings.pixels)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        series = completions(context.flatten(2), options.flatten(2)).mT.contiguous()  # [B K, F, 9]
        fits = torch.cat([relation(series) for relation in self.relations], dim=-1)
        # A norm over one value is constant, so each of these units only adds a learned offset.
        offsets = torch.cat([offset(series.new_zeros(1)) for offset in self.offsets])
        return self.reading(self.hidden((fits + offsets).softmax(-1).flatten(1)), len(context))

"""DIO's first module: each panel `[P, H, W]` alone becomes tokens `[P, N, d]`."""

from itertools import pairwise
from math import ceil, isqrt
from typing import cast

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from rpmbench.nn import Transformer, grey_histogram

from .settings import DioSettings


class TransformerEncoder(nn.Module):
    """The paper's: a token for each patch."""

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        grid = isqrt(settings.tokens)
        self.embed = nn.Sequential(
            Rearrange("p (row h) (column w) -> p (row column) (h w)", row=grid, column=grid),
            nn.Linear((settings.pixels // grid) ** 2, settings.width),
        )
        self.positions = nn.Parameter(torch.randn(settings.tokens, settings.width))
        self.transformer = Transformer(settings.width, settings.heads, settings.depth)

    def forward(self, panels: Tensor) -> Tensor:
        return self.transformer(self.embed(panels) + self.positions)


class ConvolutionalEncoder(nn.Module):
    """Every token sees the whole panel, so each is free to hold one attribute."""

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        channels, features = settings.channels, settings.features
        # The first maps are the largest, and a norm on them costs more time than it saves.
        patches = nn.Conv2d(1, channels[0], settings.patch, settings.patch)
        nn.init.normal_(cast(Tensor, patches.bias), std=0.05)
        self.maps = nn.Sequential(patches, nn.ReLU(inplace=True))
        for inputs, outputs in pairwise(channels):
            halving = nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False)
            self.maps.extend([halving, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        self.maps.to(memory_format=torch.channels_last)

        side = ceil(settings.pixels // settings.patch / 2 ** (len(channels) - 1))
        self.places = nn.Linear(side**2 * channels[-1], features)
        self.forms = Forms(channels[-1], settings.forms, features) if settings.forms else None
        self.greys = Greys(settings.greys, features) if settings.greys else None
        self.head = nn.Sequential(
            nn.ReLU(),
            nn.Linear(features, settings.tokens * settings.width),
            nn.BatchNorm1d(settings.tokens * settings.width),
            nn.Unflatten(1, (settings.tokens, settings.width)),
        )

    def forward(self, panels: Tensor) -> Tensor:
        ink = (1 - panels)[..., None].permute(0, 3, 1, 2)  # one channel, stored last
        maps = self.maps(ink).flatten(2).mT  # [P, places, channels]
        features = self.places(maps.flatten(1))
        if self.forms is not None:
            features = features + self.forms(maps)
        if self.greys is not None:
            features = features + self.greys(panels)
        return self.head(features)


class Forms(nn.Module):
    """Features of what is in a panel, wherever it is: the most, and the mean, of each detector."""

    def __init__(self, channels: int, detectors: int, features: int) -> None:
        super().__init__()
        self.detect = nn.Linear(channels, detectors)
        self.embed = _embedding(2 * detectors, features)

    def forward(self, maps: Tensor) -> Tensor:
        found = self.detect(maps)
        return self.embed(torch.cat([found.max(1).values, found.relu().mean(1)], dim=1))


class Greys(nn.Module):
    def __init__(self, bins: int, features: int) -> None:
        super().__init__()
        self.bins = bins
        self.embed = _embedding(bins, features)

    def forward(self, panels: Tensor) -> Tensor:
        return self.embed(grey_histogram(panels, self.bins))


def _embedding(inputs: int, features: int) -> nn.Module:
    return nn.Sequential(nn.BatchNorm1d(inputs), nn.Linear(inputs, features))


ENCODERS = {"transformer": TransformerEncoder, "convolution": ConvolutionalEncoder}

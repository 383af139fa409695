"""DIO's first module: each panel `[P, H, W]` alone becomes tokens `[P, N, d]`."""

from itertools import pairwise
from math import ceil, isqrt

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from rpmbench.nn import Transformer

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
        first, last = settings.channels[0], settings.channels[-1]
        convolutions = [nn.Conv2d(1, first, settings.patch, settings.patch, bias=False)]
        convolutions += [nn.Conv2d(*io, 3, 2, 1, bias=False) for io in pairwise(settings.channels)]
        side = ceil(settings.pixels // settings.patch / 2 ** (len(convolutions) - 1))
        self.forms = nn.Sequential()
        for convolution in convolutions:
            norm = nn.BatchNorm2d(convolution.out_channels)
            self.forms.extend([convolution, norm, nn.ReLU(inplace=True)])
        self.forms.append(Rearrange("p c h w -> p (h w c)"))
        self.forms.append(nn.Linear(side**2 * last, settings.features))
        self.forms.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

        self.greys = Greys(settings.greys, settings.features) if settings.greys else None
        self.head = nn.Sequential(
            nn.GELU(),
            nn.Linear(settings.features, settings.tokens * settings.width),
            nn.BatchNorm1d(settings.tokens * settings.width),
            nn.Unflatten(1, (settings.tokens, settings.width)),
        )

    def forward(self, panels: Tensor) -> Tensor:
        ink = (1 - panels)[..., None].permute(0, 3, 1, 2)  # blank, and so the padding, is zero
        features = self.forms(ink)
        return self.head(features if self.greys is None else features + self.greys(panels))


class Greys(nn.Module):
    """Features from a histogram: small convolutions are slow to learn which greys are present."""

    def __init__(self, bins: int, features: int) -> None:
        super().__init__()
        self.bins = bins
        self.embed = nn.Sequential(nn.BatchNorm1d(bins), nn.Linear(bins, features))

    def forward(self, panels: Tensor) -> Tensor:
        # Half a level up, so that no rounding can carry a whole level over the edge of its bin.
        bins = panels.flatten(1).mul(255 * self.bins / 256).add_(self.bins / 512).long()
        counts = panels.new_zeros(len(panels), self.bins)
        counts.scatter_add_(1, bins, counts.new_ones(()).expand_as(bins))
        return self.embed((counts / 4).log1p())


ENCODERS = {"transformer": TransformerEncoder, "convolution": ConvolutionalEncoder}

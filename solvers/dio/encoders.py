"""DIO's first module: each panel `[P, H, W]` alone becomes tokens `[P, N, d]`."""

from itertools import pairwise
from math import ceil, isqrt

import torch
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from rpmbench.nn import Transformer, mlp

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
        self.convolutions = nn.Sequential()
        for inputs, outputs in pairwise((1, *settings.channels)):
            self.convolutions.append(nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False))
            self.convolutions.extend([nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)])
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        side = ceil(settings.pixels / 2 ** len(settings.channels))
        self.head = nn.Sequential(
            Rearrange("p c h w -> p (h w c)"),
            mlp(
                side**2 * settings.channels[-1], settings.features, settings.tokens * settings.width
            ),
            nn.Unflatten(1, (settings.tokens, settings.width)),
        )

    def forward(self, panels: Tensor) -> Tensor:
        ink = (1 - panels)[..., None].permute(0, 3, 1, 2)  # blank, and so the padding, is zero
        return self.head(self.convolutions(ink))


ENCODERS = {"transformer": TransformerEncoder, "convolution": ConvolutionalEncoder}

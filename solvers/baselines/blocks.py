"""What the baselines share. Maps are `[P, C, H, W]`, and are stored with their channels last."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, gcd, isqrt

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench import Phase, UserError
from rpmbench.nn import Reading, Terms, TokenNetwork, TokenShape

# The context panels of the two whole rows, and those of the third; and the same for columns.
ROWS = ((0, 1, 2), (3, 4, 5), (6, 7))
COLUMNS = ((0, 3, 6), (1, 4, 7), (2, 5))


def conv(
    inputs: int, outputs: int, kernel: int = 3, stride: int = 1, bias: bool = False
) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=bias)


def normed(layer: nn.Conv2d, relu: bool = True, epsilon: float = 1e-5) -> nn.Sequential:
    """A convolution, BatchNorm, and perhaps ReLU."""
    layers = nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels, epsilon))
    return layers.append(nn.ReLU(inplace=True)) if relu else layers


def halvings(channels: Sequence[int], padding: int = 1) -> list[nn.Module]:
    """3×3 convolutions of stride 2, from one channel."""
    return [normed(nn.Conv2d(*pair, 3, 2, padding)) for pair in pairwise((1, *channels))]


def mlp(*widths: int) -> nn.Sequential:
    """With ReLU between the layers, and none after the last."""
    layers = [
        layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU(inplace=True))
    ]
    return nn.Sequential(*layers[:-1])


class BasicBlock(nn.Module):
    """ResNet's."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            normed(conv(inputs, outputs, kernel, stride)),
            normed(conv(outputs, outputs, kernel), relu=False),
        )
        same = inputs == outputs and stride == 1
        self.shortcut = nn.Identity() if same else normed(conv(inputs, outputs, 1, stride), False)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.branch(maps) + self.shortcut(maps)).relu_()


class AdaptivePool(nn.Module):
    """`nn.AdaptiveAvgPool1d` on the last axis. Apple's GPUs have it only if the sizes divide."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length

    def forward(self, signal: Tensor) -> Tensor:
        given, device = signal.shape[-1], signal.device
        edges = torch.arange(self.length + 1, device=device) * given
        starts, ends = edges[:-1] // self.length, -(-edges[1:] // self.length)
        widest = ceil((given + self.length - gcd(given, self.length)) / self.length)
        places = starts + torch.arange(widest, device=device)[:, None]
        windows = signal.index_select(-1, places.clamp(max=given - 1).flatten())
        shares = (places < ends) / (ends - starts)
        return (windows.unflatten(-1, places.shape) * shares).sum(-2).to(signal.dtype)


class GridEncoder(nn.Module):
    """Panels `[P, H, W]` to a token `[P, N, C]` for each place in the maps that `layers` give."""

    def __init__(self, *layers: nn.Module, black: float = 0.0, white: float = 1.0) -> None:
        super().__init__()
        self.layers, self.black, self.white = nn.Sequential(*layers), black, white

    def forward(self, panels: Tensor) -> Tensor:
        scaled = panels * (self.white - self.black) + self.black
        return self.layers(scaled[..., None].permute(0, 3, 1, 2)).flatten(2).mT


def measure(encoder: nn.Module, pixels: int) -> tuple[int, int]:
    """N and d of an encoder's tokens."""
    try:
        with torch.no_grad():
            _, tokens, width = encoder.eval()(torch.zeros(1, pixels, pixels)).shape
    except RuntimeError:
        raise UserError(f"solver.pixels ({pixels}) is too small for these convolutions.") from None
    encoder.train()
    return tokens, width


def as_maps(tokens: Tensor) -> Tensor:
    """`[..., N, C]` to `[P, C, side, side]`, with the leading axes joined."""
    side = isqrt(tokens.shape[-2])
    return tokens.reshape(-1, side, side, tokens.shape[-1]).permute(0, 3, 1, 2)


def as_tokens(maps: Tensor, puzzles: int) -> Tensor:
    """`[B × K, C, side, side]` to `[B, K, N, C]`."""
    return maps.flatten(2).mT.unflatten(0, (puzzles, -1))


def completions(context: Tensor, options: Tensor) -> Tensor:
    """`[B, 8, ...]` and `[B, K, ...]` to `[B × K, 9, ...]`."""
    shared = context[:, None].expand(-1, options.shape[1], *context.shape[1:])
    return torch.cat([shared, options[:, :, None]], dim=2).flatten(0, 1)


def lines(context: Tensor, options: Tensor, axis: Sequence[Sequence[int]]) -> list[Tensor]:
    """The three panels, each `[B, 2 + K, ...]`, of the two whole lines and the completions."""
    first, second, start = axis
    thirds = [*(context[:, panel, None].expand_as(options) for panel in start), options]
    return [
        torch.cat([context[:, left, None], context[:, middle, None], third], dim=1)
        for left, middle, third in zip(first, second, thirds, strict=True)
    ]


def binary_losses(scores: Tensor, answer: Tensor) -> Tensor:
    """Of each score `[B, K, ...]` against whether its option is the answer."""
    truth = torch.arange(scores.shape[1], device=scores.device) == answer[:, None]
    truth = truth.view(*truth.shape, *[1] * (scores.ndim - 2)).expand_as(scores)
    return F.binary_cross_entropy_with_logits(scores.float(), truth.float(), reduction="none")


class Network(TokenNetwork):
    """A baseline. Its one pattern is its last hidden vector."""

    static = True
    binary = False  # whether its loss is binary cross-entropy on each score
    score: nn.Linear

    def assemble(self, pixels: int, kaiming: bool = False) -> None:
        """Call last, once it has an `encoder` and a `score` layer."""
        self.pixels = pixels
        self.shape = TokenShape(*measure(self.encoder, pixels), 1, self.score.in_features, pixels)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                if kaiming:
                    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
                layer.to(memory_format=torch.channels_last)

    def reading(self, hidden: Tensor, puzzles: int) -> Reading:
        """From last hidden vectors `[B × K, D]`."""
        hidden = hidden.view(puzzles, -1, 1, hidden.shape[-1])
        return Reading(self.score(hidden)[..., 0, 0], hidden)

    def choice_loss(self, reading: Reading, answer: Tensor, phase: Phase) -> Terms:
        if self.binary:
            return {"choice": binary_losses(reading.scores, answer).mean()}
        return super().choice_loss(reading, answer, phase)

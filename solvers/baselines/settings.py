"""The `solver.*` settings of each baseline. The defaults are the published forms."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval, Len

from rpmbench import Amount, Few, Share, Width

Pixels = Annotated[int, Interval(ge=32, le=320)]
Layers = Annotated[tuple[Width, ...], Len(1, 32)]


@dataclass(frozen=True)
class SclSettings:
    pixels: Pixels = 160
    channels: Layers = (16, 16, 32, 32)
    groups: Few = 10  # of 8 attributes each
    hidden: Width = 128
    relations: Few = 5
    relation_widths: tuple[Width, Width] = (64, 32)


@dataclass(frozen=True)
class RelBaseSettings:
    pixels: Pixels = 80
    kernel: Annotated[int, Interval(ge=1, le=15)] = 7
    channels: tuple[Width, Width] = (64, 16)  # within the panel encoder, and of its result
    sequence: tuple[Width, Width] = (64, 128)  # at the ends of the sequence encoder, and between
    hidden: Width = 512
    dropout: Share = 0.1
    score_dropout: Share = 0.5


@dataclass(frozen=True)
class MrNetSettings:
    pixels: Pixels = 80
    width: Few = 32  # of the first convolution; every other is a multiple of it
    blocks: Few = 2  # in each relation network
    columns: bool = True


@dataclass(frozen=True)
class PredRNetSettings:
    pixels: Pixels = 80
    channels: Layers = (32, 64, 96, 128)
    width: Width = 32  # of the tokens
    expansion: Width = 128  # inside a reasoning block
    blocks: Few = 3
    pooled: Width = 1024
    hidden: Width = 256
    dropout: Share = 0.1
    score_dropout: Share = 0.1
    columns: bool = False  # whether it reasons a second time, down the columns


@dataclass(frozen=True)
class WrenSettings:
    pixels: Pixels = 80
    channels: Layers = (32, 32, 32, 32)
    width: Width = 256  # of a panel, and of a relation
    pairs: Layers = (512, 512, 512)
    score_dropout: Share = 0.5


@dataclass(frozen=True)
class CoPINetSettings:
    pixels: Pixels = 80
    width: Few = 64
    line_epsilon: Amount = 64.0  # of the line units' BatchNorm: the authors' code has it so


@dataclass(frozen=True)
class BlindSettings:
    pixels: Pixels = 40
    channels: Layers = (16, 32, 32)
    width: Width = 64

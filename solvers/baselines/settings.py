"""The `solver.*` settings of each baseline. The defaults are the published forms."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Interval, MinLen

from rpmbench import Amount, Count, Share

Pixels = Annotated[int, Interval(ge=32, le=320)]
Layers = Annotated[tuple[Count, ...], MinLen(1)]


@dataclass(frozen=True)
class SclSettings:
    pixels: Pixels = 160
    channels: Layers = (16, 16, 32, 32)
    groups: Count = 10  # of 8 attributes each
    hidden: Count = 128
    relations: Count = 5
    relation_widths: tuple[Count, Count] = (64, 32)


@dataclass(frozen=True)
class RelBaseSettings:
    pixels: Pixels = 80
    kernel: Annotated[int, Interval(ge=1, le=15)] = 7
    channels: tuple[Count, Count] = (64, 16)  # within the panel encoder, and of its result
    sequence: tuple[Count, Count] = (64, 128)  # at the ends of the sequence encoder, and between
    hidden: Count = 512
    dropout: Share = 0.1
    score_dropout: Share = 0.5


@dataclass(frozen=True)
class MrNetSettings:
    pixels: Pixels = 80
    width: Count = 32  # of the first convolution; every other is a multiple of it
    blocks: Count = 2  # in each relation network
    columns: bool = True


@dataclass(frozen=True)
class PredRNetSettings:
    pixels: Pixels = 80
    channels: Layers = (32, 64, 96, 128)
    width: Count = 32  # of the tokens
    expansion: Count = 128  # inside a reasoning block
    blocks: Count = 3
    pooled: Count = 1024
    hidden: Count = 256
    dropout: Share = 0.1
    score_dropout: Share = 0.1
    columns: bool = False  # whether it reasons a second time, down the columns


@dataclass(frozen=True)
class WrenSettings:
    pixels: Pixels = 80
    channels: Layers = (32, 32, 32, 32)
    width: Count = 256  # of a panel, and of a relation
    pairs: Layers = (512, 512, 512)
    score_dropout: Share = 0.5


@dataclass(frozen=True)
class CoPINetSettings:
    pixels: Pixels = 80
    width: Count = 64
    line_epsilon: Amount = 64.0  # of the line units' BatchNorm: the authors' code has it so


@dataclass(frozen=True)
class BlindSettings:
    pixels: Pixels = 40
    channels: Layers = (16, 32, 32)
    width: Count = 64

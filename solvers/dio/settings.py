"""The `solver.*` settings of DIO. The defaults are the published form."""

from dataclasses import dataclass
from math import isqrt
from typing import Annotated, Literal

from annotated_types import Gt, Interval, MaxLen

from rpmbench import Amount, Few, UserError, Width

# Subsets have two rows and two columns; or two rows, or two columns; or two rows only.
Axes = Literal["mixed", "apart", "rows"]


@dataclass(frozen=True)
class DioSettings:
    pixels: Annotated[int, Interval(ge=16, le=320)] = 80
    tokens: Few = 16  # N, for each panel
    width: Width = 128  # d, of a token
    encoder: Literal["transformer", "convolution"] = "transformer"
    patch: Annotated[int, Interval(ge=1, le=16)] = 4  # the first convolution's size and stride
    # Of that one, and then of others with stride 2.
    channels: Annotated[tuple[Width, ...], MaxLen(32)] = (16, 16, 32)
    forms: Annotated[int, Interval(ge=0, le=16_384)] = 32  # detectors pooled over the panel, or 0
    greys: Annotated[int, Interval(ge=0, le=256)] = 64  # bins of a histogram, or 0
    features: Width = 128  # between the convolutions and the tokens

    reasoner: Literal["transformer", "light"] = "transformer"
    slots: Few = 4  # L, the patterns drawn from each subset of lines
    pattern_width: Width = 128  # D, of lines and patterns
    hidden: Width = 96  # inside the line network, and throughout the light reasoner
    depth: Few = 3  # of each Transformer
    heads: Few = 4
    norm: Literal["batch", "layer"] = "batch"  # in the Blocks
    axes: Axes = "mixed"
    combinations: bool = True  # off: all lines in one pass, the ablation of the paper's Table VI
    pooling: Literal["mean", "learned"] = "mean"  # of patterns over tokens, for the objectives
    noise: Amount = 1.0  # its deviation, on the tokens in training

    loss: Literal["margin", "literal"] = "margin"
    delta: Annotated[Amount, Gt(0)] = 1e-5  # the margin is ln(1 / delta); 1 gives cross-entropy

    def __post_init__(self) -> None:
        grid = isqrt(self.tokens)
        if self.encoder == "transformer" and (grid**2 != self.tokens or self.pixels % grid):
            raise UserError(
                f"solver.tokens ({self.tokens}) must be a square grid of whole patches "
                f"on solver.pixels ({self.pixels})."
            )
        if self.encoder == "convolution" and not self.channels:
            raise UserError("solver.channels must list at least one convolution.")
        for name, module in (("width", self.encoder), ("pattern_width", self.reasoner)):
            if module == "transformer" and getattr(self, name) % self.heads:
                raise UserError(f"solver.{name} must be a multiple of solver.heads ({self.heads}).")

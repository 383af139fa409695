"""The `world.*` settings. The defaults are those of `paper`."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval

from rpmbench import Amount, Count, Few, Many, Preset, Share, Width


@dataclass(frozen=True)
class WorldSettings:
    codes: Annotated[Many, Ge(2)] = 256  # M, the components
    noise: Amount = 1.0  # a component's deviation
    update: Literal["gradient", "average"] = "gradient"  # of the codes: by l3, or moving averages
    decay: Share = 0.99  # of those averages, and of the record of usage

    decoder: Literal["transformer", "variants"] = "transformer"
    decoder_width: Annotated[Width, Ge(4)] = 256
    variants: Few = 16  # pictures that the second decoder has for the same tokens
    decoded: Annotated[int, Interval(ge=1, le=16)] = 16  # of a puzzle's panels, in each step
    settled: Share = 0.0  # the share of the second phase, at its end, that leaves the encoder alone
    # The width of a network that mends drawn codes, or 0.
    mender: Annotated[int, Interval(ge=0, le=16_384)] = 0

    reduction: Literal["mean", "sum"] = "mean"  # over a puzzle's elements, in every term
    commitment: Amount = 0.2  # the weight of l1
    spare: Amount = 0.02  # of l2
    codebook: Amount = 0.05  # of l3
    detailed: Amount = 2.0  # of l4
    noisy: Amount = 2.0  # of l5
    weighted: Amount = 1.0  # of Eq. 42

    loss: Literal["cross-entropy", "literal"] = "cross-entropy"  # the form of Eq. 42
    rivals: Many | Literal["all"] = 15  # codes that are drawn to compete with the target
    prior: Literal["uniform", "usage"] = "uniform"  # from which they are drawn
    steer: bool = False  # whether Eq. 42 also moves the answer's tokens
    contested: Annotated[Share, Gt(0)] = 1.0  # the share of a batch on which Eq. 42 is computed
    chunk: Count = 64  # the most pairs of a puzzle and a code that are scored at once


_SMALL = WorldSettings(
    noise=0.3,
    update="average",
    decay=0.9,
    decoder="variants",
    decoded=1,
    mender=256,
    settled=0.25,
    detailed=0.0,
    noisy=20.0,
    prior="usage",
    steer=True,
    contested=0.5,
    chunk=1024,
)
PRESETS: dict[Preset, WorldSettings] = {
    "quick": _SMALL,
    "standard": replace(_SMALL, decoded=2, settled=0.5),
    "paper": WorldSettings(),
}
DEPARTURES = (
    "WORLD's squared errors are means, weighted as in the authors' code, because sums would swamp "
    "the choice loss.",
    "Eq. 42 is a cross-entropy against 15 sampled codes (world.loss=literal and world.rivals=all "
    "restore it).",
)

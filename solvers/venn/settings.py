"""The `solver.*` settings of venn."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Interval

from rpmbench import Amount, Width

PIXELS = 160  # smaller panels lose their outlines


@dataclass(frozen=True)
class VennSettings:
    white: bool = True  # whether a figure may be as white as the ground
    strokes: bool = True  # whether to read lines that have no outline
    subpixel: bool = True  # off: borders end at whole pixels

    groups: Annotated[int, Interval(ge=1, le=8)] = 3  # of figures, each with fields of its own
    # What corrects a size for its form. Only the table carries over to sizes that it never saw.
    sizes: Literal["table", "network"] = "network"
    alignment: Amount = 1.0  # the weight of the loss that puts all forms on one scale of size
    reconstruction: Amount = 30.0  # and of the one that takes the strokes apart

    amounts: bool = True  # off: the reasoner sees only the overlaps of sets
    shared: bool = True  # off: it is told which field it is looking at
    hidden: Width = 48

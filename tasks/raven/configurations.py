"""The seven configurations: where entities may stand, and which levels they may take.

A panel is an array `[slots, 4]`: the type, size, colour and angle of the entity in each slot, as
the official levels, or `EMPTY` in all four. Slots run by component, then row by row.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise, product
from typing import Any, Literal

from numpy.typing import NDArray

Array = NDArray[Any]

TYPE, SIZE, COLOR, ANGLE = range(4)
RULED = (TYPE, SIZE, COLOR)
EMPTY = -1

TRIANGLE, SQUARE, PENTAGON, HEXAGON, CIRCLE = TYPES = range(1, 6)
SIZES, COLORS, ANGLES = range(6), range(10), range(8)


@dataclass(frozen=True)
class Component:
    """Slots whose entities share one set of rules. Lengths are fractions of the panel's side."""

    name: str
    layout: str
    centres: tuple[tuple[float, float], ...]  # row, column
    side: float
    sizes: range = SIZES
    colors: range = COLORS

    @property
    def slots(self) -> int:
        return len(self.centres)

    @property
    def levels(self) -> tuple[range, ...]:
        """The levels of each attribute."""
        return TYPES, self.sizes, self.colors, ANGLES


@dataclass(frozen=True)
class Configuration:
    """One or two components, in drawing order. Only the last can have several slots."""

    structure: str
    components: tuple[Component, ...]
    divider: Literal["column", "row"] | None = None

    @property
    def spans(self) -> list[slice]:
        """Each component's place among the slots of a panel."""
        ends = accumulate((component.slots for component in self.components), initial=0)
        return [slice(start, stop) for start, stop in pairwise(ends)]

    def parts(self, panels: Array) -> list[tuple[Component, Array]]:
        """Each component, with a view of its slots in `panels` `[..., slots, attributes]`."""
        views = (panels[..., span, :] for span in self.spans)
        return list(zip(self.components, views, strict=True))


def _grid(*lines: float) -> tuple[tuple[float, float], ...]:
    return tuple(product(lines, lines))


_OUTER = Component("Out", "Out_Center_Single", _grid(0.5), 1, sizes=range(3, 6), colors=range(1))

CONFIGURATIONS = {
    "center": Configuration("Singleton", (Component("Grid", "Center_Single", _grid(0.5), 1),)),
    "2x2": Configuration(
        "Singleton", (Component("Grid", "Distribute_Four", _grid(0.25, 0.75), 0.5),)
    ),
    "3x3": Configuration(
        "Singleton", (Component("Grid", "Distribute_Nine", _grid(0.16, 0.5, 0.83), 0.33),)
    ),
    "lr": Configuration(
        "Left_Right",
        (
            Component("Left", "Left_Center_Single", ((0.5, 0.25),), 0.5),
            Component("Right", "Right_Center_Single", ((0.5, 0.75),), 0.5),
        ),
        divider="column",
    ),
    "ud": Configuration(
        "Up_Down",
        (
            Component("Up", "Up_Center_Single", ((0.25, 0.5),), 0.5),
            Component("Down", "Down_Center_Single", ((0.75, 0.5),), 0.5),
        ),
        divider="row",
    ),
    "oic": Configuration("Out_In", (_OUTER, Component("In", "In_Center_Single", _grid(0.5), 0.33))),
    "oig": Configuration(
        "Out_In",
        (_OUTER, Component("In", "In_Distribute_Four", _grid(0.42, 0.58), 0.15, sizes=range(2, 6))),
    ),
}

"""The cells of a feature map, and the relations that each family of values can put in them.

A sequence is one attribute in the nine panels. A cell joins two or three panels, and its relation
gives the last one's value from the others'. A map has one relation, or none, for each cell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

NONE = -1
CELLS = [*combinations(range(9), 2), *combinations(range(9), 3)]
FIRST, SECOND, LAST = (np.array([cell[at] for cell in CELLS]) for at in (0, -2, -1))
IS_PAIR = np.array([len(cell) == 2 for cell in CELLS])
VOTES = LAST == 8  # the cells that reach the ninth panel


@dataclass(frozen=True)
class Family:
    name: str
    pairs: dict[str, Callable[[Array], Array]]
    triples: dict[str, Callable[[Array, Array], Array]]

    def outcomes(self, sequences: Array) -> Array:
        """From values `[..., 8]` to what each relation gives, `[..., cells, relations]`."""
        a, b = sequences[..., FIRST], sequences[..., SECOND]
        found = np.full((*a.shape, len(self.pairs) + 1), -99, np.int16)  # NONE picks the last
        for index, pair in enumerate(self.pairs.values()):
            found[..., IS_PAIR, index] = pair(a[..., IS_PAIR])
        for index, triple in enumerate(self.triples.values()):
            found[..., ~IS_PAIR, index] = triple(a[..., ~IS_PAIR], b[..., ~IS_PAIR])
        return found

    def full_map(self, sequence: Array) -> Array:
        """Of nine values. Where several relations hold, the last one listed wins."""
        holds = self.outcomes(sequence[:8]) == sequence[LAST, None]
        return np.where(holds.any(1), holds.shape[1] - 1 - holds[:, ::-1].argmax(1), NONE)

    def spell(self, cells: Array) -> str:
        def equation(cell: tuple[int, ...], relation: int) -> str:
            form = list(self.pairs if len(cell) == 2 else self.triples)[relation]
            return f"x{cell[-1] + 1}=" + form.format(*(f"x{panel + 1}" for panel in cell[:-1]))

        return ", ".join(
            equation(*pair) for pair in zip(CELLS, cells, strict=True) if pair[1] != NONE
        )


@cache
def shifts(cells: int, step: int) -> Array:
    """For each mask of occupied cells, that mask moved along the reading order."""
    masks, step = np.arange(2**cells), step % cells
    return (masks << step | masks >> cells - step) % 2**cells


def _numbers() -> Family:
    def sums(sign: int, extra: int) -> Callable[[Array, Array], Array]:
        return lambda a, b: a + sign * (b + extra)

    pairs = {"{}" + (f"{step:+}" if step else ""): partial(np.add, step) for step in range(-9, 10)}
    triples = {
        "{}" + mark + "{}" + (f"{mark}{extra}" if extra else ""): sums(sign, extra)
        for extra in range(3)
        for mark, sign in (("+", 1), ("-", -1))
    }
    return Family("attribute", pairs, triples)  # type: ignore[arg-type]


def _positions(name: str, cells: int, steps: tuple[int, ...]) -> Family:
    pairs = {
        "{}" + (f"»{step}" if step % cells else ""): shifts(cells, step).take for step in steps
    }
    return Family(name, pairs, {"{}|{}": np.bitwise_or, r"{}\{}": lambda a, b: a & ~b})  # type: ignore[arg-type]


# By the number of cells that a mask covers; plain numbers have none.
FAMILIES = {
    0: _numbers(),
    4: _positions("2x2 position", 4, (0, 1, -1)),
    9: _positions("3x3 position", 9, tuple(range(1, 10))),
}

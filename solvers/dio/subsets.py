"""Which panels make each line, and which lines make each subset, with nothing listed twice."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import torch
from torch import Tensor

from .settings import Axes

# The two whole lines along each axis, and the start of the third, which an option completes.
Axis = tuple[tuple[int, ...], ...]
ROWS: Axis = ((0, 1, 2), (3, 4, 5), (6, 7))
COLUMNS: Axis = ((0, 3, 6), (1, 4, 7), (2, 5))
# A circle is the subsets that are compared with each other. These are the axes in each.
CIRCLES: dict[Axes, list[tuple[Axis, ...]]] = {
    "mixed": [(ROWS, COLUMNS)],
    "apart": [(ROWS,), (COLUMNS,)],
    "rows": [(ROWS,)],
}


@dataclass(frozen=True)
class Subsets:
    """As published, for eight options: 20 lines, 65 subsets, and for each option a circle of 9."""

    panels: Tensor  # [lines, 3]
    lines: Tensor  # [subsets, lines in a subset]
    membership: Tensor  # [subsets, lines], 1 or 0
    circles: Tensor  # [circles, subsets in a circle], option by option


@cache
def subsets(options: int, axes: Axes, combine: bool, device: torch.device) -> Subsets:
    lines: dict[tuple[int, ...], int] = {}
    found: dict[tuple[int, ...], int] = {}
    circles = []
    for option, together in product(range(8, 8 + options), CIRCLES[axes]):
        choices = []
        for *whole, start in together:
            axis = [lines.setdefault(line, len(lines)) for line in (*whole, (*start, option))]
            choices.append(combinations(axis, 2 if combine else 3))
        circles.append(
            [found.setdefault(sum(choice, ()), len(found)) for choice in product(*choices)]
        )
    membership = [[float(line in subset) for line in lines.values()] for subset in found]
    with torch.inference_mode(False):  # these are cached, and may later meet autograd
        tables = (list(lines), list(found), membership, circles)
        return Subsets(*(torch.tensor(table, device=device) for table in tables))

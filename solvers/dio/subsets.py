"""Which panels make each line, and which lines make each subset, with nothing listed twice."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import torch
from torch import Tensor

# The two whole lines along each axis, and the start of the third, which an option completes.
ROWS = ((0, 1, 2), (3, 4, 5), (6, 7))
COLUMNS = ((0, 3, 6), (1, 4, 7), (2, 5))


@dataclass(frozen=True)
class Subsets:
    """With rows, columns and eight options: 20 lines, and 65 subsets of which each has 9."""

    panels: Tensor  # [lines, 3]
    lines: Tensor  # [subsets, lines in a subset]
    membership: Tensor  # [subsets, lines], 1 or 0
    of_option: Tensor  # [K, subsets of an option]


@cache
def subsets(options: int, columns: bool, combine: bool, device: torch.device) -> Subsets:
    lines: dict[tuple[int, ...], int] = {}
    found: dict[tuple[int, ...], int] = {}
    of_option = []
    for option in range(8, 8 + options):
        choices = []
        for first, second, third in (ROWS, COLUMNS) if columns else (ROWS,):
            axis = [
                lines.setdefault(line, len(lines)) for line in (first, second, (*third, option))
            ]
            choices.append(combinations(axis, 2 if combine else 3))
        of_option.append(
            [found.setdefault(sum(part, ()), len(found)) for part in product(*choices)]
        )
    membership = [[float(line in subset) for line in lines.values()] for subset in found]
    with torch.inference_mode(False):  # these are cached, and may later meet autograd
        tables = (list(lines), list(found), membership, of_option)
        return Subsets(*(torch.tensor(table, device=device) for table in tables))

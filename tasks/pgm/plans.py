"""What is decided about a puzzle before any of its values is drawn.

A puzzle that is rejected is drawn again to the same plan, so rejections never change how often a
rule, a direction or a distractor occurs.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from .bitsets import Integers
from .triples import LINE_COLOR, LINE_TYPE, LOGIC, LOOKS, NUMBER, POSITION


@dataclass(frozen=True)
class Plans:
    """Each array is `[puzzle, attribute]`."""

    relations: NDArray[np.int8]  # 0 where the attribute is free
    columns: NDArray[np.bool_]  # whether its relation runs down the columns
    varies: NDArray[np.bool_]  # whether it distracts, if it is free

    @classmethod
    def around(
        cls, rng: np.random.Generator, relations: NDArray[np.int8], distractors: bool
    ) -> Self:
        columns = (relations > 0) & (rng.random(relations.shape) < 0.5)
        varies = distractors & (rng.random(relations.shape) < _odds_of_varying(relations))
        return cls(relations, columns, varies)

    @property
    def ruled(self) -> NDArray[np.bool_]:
        return self.relations > 0

    def take(self, rows: Integers) -> Plans:
        return Plans(self.relations[rows], self.columns[rows], self.varies[rows])


def _odds_of_varying(relations: NDArray[np.int8]) -> NDArray[np.float64]:
    """A coin toss, with the exceptions that the official files show."""
    odds = np.full(relations.shape, 0.5)
    looks = relations[:, LOOKS]
    odds[:, POSITION] = 1
    odds[np.isin(looks, LOGIC).any(axis=1), NUMBER] = 0.36
    odds[~looks.any(axis=1), NUMBER] = 0.96  # fixed, it would be zero
    odds[relations[:, LINE_COLOR] > 0, LINE_TYPE] = 1
    return odds

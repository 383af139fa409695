"""What a task supplies in order to have generated puzzles."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ..api.plugin import Split

# Small integer arrays with one row per puzzle. The harness reads "answer" `[n]` and, if the task
# has a rule vocabulary, "rules" `[n, slots, factors]`; and if it labels objects,
# "entities" `[n, 16, slots, attributes]`, with up to its number of slots. The rest are its own.
Symbols = dict[str, NDArray[Any]]


class Generator(Protocol):
    """Makes the puzzles of one configuration: symbols first, and pixels when they are needed."""

    @property
    def name(self) -> str:
        """Seeds its random numbers, so it differs between generators and never changes."""

    def sample(self, rng: np.random.Generator, count: int, split: Split) -> Symbols:
        """Exactly `count` puzzles, none of whose contexts can occur in another split."""

    def draw(self, symbols: Mapping[str, Tensor]) -> Tensor:
        """Their panels at full size, uint8 `[n, 16, side, side]`, on the symbols' device."""

    def files(
        self, puzzle: Symbols, images: NDArray[np.uint8], split: Split, number: int
    ) -> Mapping[str, bytes]:
        """One puzzle (symbols without the first axis) in the official format, by relative path."""

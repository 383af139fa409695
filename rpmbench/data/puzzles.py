"""One split of a dataset, wherever its puzzles come from."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray

from ..errors import check_range
from .batch import Batch

Index = NDArray[np.int64]
Fetched = Callable[[torch.device], Batch]  # finishes puzzles: draws them, or uploads them

UNLIMITED = 2**48  # the length of a split that never repeats a puzzle


class Puzzles(ABC):
    """Puzzles at one panel size, with random access."""

    fingerprint: str  # the same for the same puzzles in the same order, at any panel size
    pixels: int
    span: int  # shuffling stays within stretches of this many puzzles, which are quick to reach

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def fetch(self, index: Index) -> Fetched:
        """Do the CPU's share of the work. This touches no GPU, so any thread may do it ahead."""

    def take(self, index: Index, device: torch.device) -> Batch:
        return self.fetch(index)(device)

    def at(self, index: int) -> Batch:
        """The puzzle that `--index` names, on the CPU."""
        check_range("--index", index, 0, len(self) - 1)
        return self.take(np.array([index]), torch.device("cpu"))

    def classes(self, index: Index) -> NDArray[np.int64]:
        """A row for each puzzle: its configuration, and then its rule labels."""
        batch = self.take(index, torch.device("cpu"))
        return np.column_stack([batch.configuration, batch.rules.flatten(1)])

    def sample(self, count: int) -> Index:
        """A fixed subset, in order, of at most `count` puzzles that are quick to reach."""
        reach = min(len(self), max(self.span, count))
        return np.sort(np.random.default_rng(0).permutation(reach)[:count])


class Subset(Puzzles):
    """A fixed sample of other puzzles."""

    def __init__(self, whole: Puzzles, count: int) -> None:
        self._whole, self._index = whole, whole.sample(count)
        self.fingerprint, self.pixels, self.span = whole.fingerprint, whole.pixels, whole.span

    def __len__(self) -> int:
        return len(self._index)

    def fetch(self, index: Index) -> Fetched:
        return self._whole.fetch(self._index[index])

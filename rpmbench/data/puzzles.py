"""One split of a dataset, wherever its puzzles come from."""

from abc import ABC, abstractmethod

import numpy as np
import torch
from numpy.typing import NDArray

from .batch import Batch

Index = NDArray[np.int64]

UNLIMITED = 2**48  # the length of a split that never repeats a puzzle


class Puzzles(ABC):
    """Puzzles at one panel size, with random access."""

    fingerprint: str  # the same for the same puzzles in the same order, at any panel size
    pixels: int
    span: int  # shuffling stays within stretches of this many puzzles, which are quick to reach

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, index: Index, device: torch.device) -> Batch: ...

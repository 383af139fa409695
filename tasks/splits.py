"""Keeping generated splits apart.

Separate seeds are not enough, as some configurations have few contexts. So a fixed hash assigns
every context to one split, whatever the dataset and seed, and a generator rejects the others.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rpmbench import Split

_FIFTHS: dict[Split, tuple[int, ...]] = {"train": (0, 1, 2), "val": (3,), "test": (4,)}


def share(split: Split) -> float:
    """The share of all contexts that belong to `split`."""
    return len(_FIFTHS[split]) / 5


def belongs(contexts: NDArray[np.integer[Any]], split: Split) -> NDArray[np.bool_]:
    """Which `contexts` `[n, ...]` belong to `split`. Contexts that look alike must be equal."""
    flat = contexts.reshape(len(contexts), -1).astype(np.uint64)
    weights = _scramble(np.arange(1, flat.shape[1] + 1, dtype=np.uint64))
    return np.isin(_scramble(flat @ weights) % np.uint64(5), _FIFTHS[split])


def _scramble(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))

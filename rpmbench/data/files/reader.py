"""What a task supplies in order to read its official files, which hold one puzzle each."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from ...api.plugin import Split
from ..batch import Batch
from .npz import Arrays, BadFileError


@dataclass(frozen=True)
class Entry:
    """What a file's name says."""

    split: Split
    number: int


@dataclass(frozen=True)
class Puzzle:
    """What a file holds."""

    images: NDArray[Any]  # [16, side, side], whole numbers from 0 to 255
    answer: NDArray[Any]  # one whole number from 0 to 7
    rules: NDArray[Any]  # [slots, factors]
    configuration: int = 0

    def __post_init__(self) -> None:
        if not _within(self.images, 255):
            raise BadFileError(f"has {self.images.dtype} pixels, not whole numbers from 0 to 255")
        if self.answer.size != 1 or not _within(self.answer, 7):
            raise BadFileError(f"has the answer {self.answer}, not a whole number from 0 to 7")


def _within(values: NDArray[Any], highest: int) -> bool:
    return np.issubdtype(values.dtype, np.integer) and 0 <= values.min() <= values.max() <= highest


class Reader(ABC):
    """Knows one dataset's npz files. The harness finds, unpacks, resizes and caches them."""

    dataset: str  # its name, as `dataset_named` gives it
    pattern: str  # how its files are named, for messages
    keys: tuple[str, ...]  # the arrays that each must hold
    version: int = 1  # raise it when `decode` gives something new, so that caches are rebuilt
    subfolders: frozenset[str] = frozenset()  # folders that are part of a dataset, not one
    objects_suffix: str = ""  # of the file beside each npz that labels its objects, if there is any
    lookalikes: tuple[str, ...] = ()  # other datasets whose files have the same format

    @abstractmethod
    def dataset_named(self, name: str) -> str | None:
        """Which dataset of the family, if any, a folder or archive of this name would hold."""

    @abstractmethod
    def entry(self, path: PurePath) -> Entry | None:
        """None for a file that is not one of the task's puzzles."""

    def leaves_out(self, path: PurePath) -> bool:
        """Whether a file lies in a part of the dataset that the task does not use."""
        return False

    @abstractmethod
    def decode(self, arrays: Arrays) -> Puzzle | None:
        """None for a configuration that the task leaves out. May raise `BadFileError`."""

    def objects(self, data: bytes) -> tuple[int, NDArray[Any]] | None:
        """From such a file: its configuration and labels `[16, slots, attributes]`, or None."""
        return None

    def verify(self, named: str | None, samples: Mapping[PurePath, bytes]) -> None:
        """Raise `BadFileError` if the folder turns out to hold a look-alike dataset.

        `named` is the dataset that its name suggests. `samples` has the first file of each
        suffix from each subfolder, among those that share a stem with a puzzle.
        """
        return

    def log_likelihoods(self, batch: Batch) -> Mapping[str, Tensor]:
        """Of each puzzle, under `dataset` and under each of `lookalikes`, if there are any."""
        raise NotImplementedError

    def advise(self, stray: PurePath) -> str:
        """A hint for someone who has none of this task's files, but has `stray`."""
        return ""

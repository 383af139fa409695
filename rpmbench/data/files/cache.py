"""An imported dataset: one zstd frame for each puzzle, and an index of offsets and labels."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numcodecs import Zstd
from numpy.typing import NDArray

from ...api.plugin import SPLITS, Split, TaskInfo
from ...errors import UserError
from ...hashing import digest
from ..batch import Batch
from ..puzzles import Fetched, Index, Puzzles

FORMAT = 1  # part of every cache's name. Raise it when the layout or the resizing changes.
ABOUT, INDEX, FRAMES = "rpmbench-cache.json", "index.npy", "frames.zst"
CODEC = Zstd(level=3, checksum=True)

Rows = NDArray[np.void]


def row_type(task: TaskInfo) -> np.dtype[np.void]:
    label = (len(task.rules.slots), len(task.rules.factors)) if task.rules else (0, 0)
    return np.dtype(
        [
            ("offset", "<i8"),
            ("size", "<i8"),
            ("digest", "<u8"),  # of the full-size pixels and the labels
            ("dataset", "<i4"),  # an archive may hold several
            ("split", "i1"),
            ("configuration", "<i2"),  # -1 if the task leaves it out
            ("number", "<i8"),
            ("answer", "i1"),
            ("rules", "i1", label),
        ]
    )


class Cache:
    """A finished cache folder. It is only read, and may be moved."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.about: dict[str, Any] = json.loads((folder / ABOUT).read_bytes())
            self._index: Rows = np.load(folder / INDEX)
            ends = self._index["offset"] + self._index["size"]
            if (folder / FRAMES).stat().st_size < ends.max():
                raise EOFError(f"{FRAMES} is cut short")
        except (OSError, ValueError, EOFError) as error:
            raise self.damaged(error) from None
        self.exported: bool = self.about["exported"]

    def rows(self, split: Split) -> Rows:
        first, last = np.searchsorted(self._index["split"], np.arange(2) + SPLITS.index(split))
        return self._index[first:last]

    def puzzles(self, split: Split, size: int, seed: int) -> Cached:
        """A split, cut down to a random `size` puzzles of each configuration."""
        rows = self.rows(split)
        if size < len(rows):
            order = np.random.default_rng(seed).permutation(len(rows))
            kinds = rows["configuration"][order]
            kept = [order[kinds == kind][:size] for kind in np.unique(kinds)]
            rows = rows[np.sort(np.concatenate(kept))]
        return Cached(self, rows)

    def damaged(self, error: Exception) -> UserError:
        return UserError(f"The cache {self.folder} is damaged ({error}). Delete it, and run again.")


class Cached(Puzzles):
    def __init__(self, cache: Cache, rows: Rows) -> None:
        self._cache = cache
        self.rows = rows
        self.pixels = cache.about["pixels"]
        self.span = len(rows)
        self.fingerprint = digest(rows["digest"].tobytes())
        self._objects: NDArray[np.int8] | None = None

    def label(self, objects: NDArray[np.int8]) -> None:
        self._objects, self.fingerprint = objects, digest(self.fingerprint, objects.tobytes())

    def __len__(self) -> int:
        return len(self.rows)

    def fetch(self, index: Index) -> Fetched:
        rows = self.rows[index]
        images = np.empty((len(rows), 16, self.pixels, self.pixels), np.uint8)
        shares = min(torch.get_num_threads(), len(rows) // 64 + 1)
        with ThreadPoolExecutor(shares) as pool:
            list(pool.map(self._read, np.array_split(rows, shares), np.array_split(images, shares)))
        names = ("answer", "rules", "configuration", "number")
        labels = {name: torch.from_numpy(rows[name].astype(np.int64)) for name in names}
        if self._objects is not None:
            labels["objects"] = torch.from_numpy(self._objects[index]).long()
        batch = Batch(torch.from_numpy(images), **labels)
        return lambda device: batch.map(lambda tensor: tensor.to(device))

    def _read(self, rows: Rows, images: NDArray[np.uint8]) -> None:
        try:
            with (self._cache.folder / FRAMES).open("rb", buffering=0) as frames:
                for row, image in zip(rows, images, strict=True):
                    frames.seek(row["offset"])
                    CODEC.decode(frames.read(row["size"]), out=image)
        except (OSError, RuntimeError, ValueError) as error:
            raise self._cache.damaged(error) from None

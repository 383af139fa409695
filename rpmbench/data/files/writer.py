"""A cache while it is being written. It survives an interruption, and never looks finished."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np

from ...errors import UserError
from .cache import ABOUT, FRAMES, INDEX, Rows

JOURNAL = "journal"  # the rows so far, in the order of the source


class CacheWriter:
    def __init__(self, target: Path, row_type: np.dtype[np.void], locked: bool) -> None:
        """Without a lock, another import may be under way, so it keeps to a folder of its own."""
        self._target = target
        self._locked = locked
        self.row_type = row_type
        own = "" if locked else f".{uuid.uuid4().hex}"
        self.folder = target.with_name(f"{target.name}{own}.partial")
        self.folder.mkdir(exist_ok=True)
        self._frames = (self.folder / FRAMES).open("ab")
        self._journal = (self.folder / JOURNAL).open("ab")
        # Keep what both files hold in full: either may have been cut short.
        rows = self._rows()
        ends = rows["offset"] + rows["size"]
        self.count = int(np.searchsorted(ends, self._frames.tell(), side="right"))
        self.size = int(ends[self.count - 1]) if self.count else 0
        self._frames.truncate(self.size)
        self._journal.truncate(self.count * row_type.itemsize)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        with suppress(OSError), closing(self._journal):  # a full disk has already been raised
            self._frames.close()
        # A disk or a network may recover. Bad input leaves nothing to come back to.
        is_bad = isinstance(error, UserError) and not (error.__cause__ and self.count)
        if is_bad or error is None or not self._locked:
            shutil.rmtree(self.folder, ignore_errors=True)

    def append(self, row: Rows, frame: bytes) -> None:
        row["offset"], row["size"] = self.size, len(frame)
        self._frames.write(frame)
        self._journal.write(row.tobytes())
        self.count += 1
        self.size += len(frame)

    def rows(self) -> Rows:
        self._journal.flush()
        return self._rows()

    def finish(self, rows: Rows, about: Mapping[str, object]) -> None:
        """Index `rows` in an order that no archiver can change, and publish the cache."""
        self._frames.flush()
        os.fsync(self._frames.fileno())
        self._frames.close()
        self._journal.close()
        order = np.lexsort([rows[name] for name in ("digest", "number", "configuration", "split")])
        np.save(self.folder / INDEX, rows[order])
        (self.folder / ABOUT).write_text(json.dumps(about))
        try:
            self.folder.rename(self._target)
        except OSError:
            if not self._target.exists():  # or an import with no lock finished first
                raise
        (self._target / JOURNAL).unlink(missing_ok=True)

    def _rows(self) -> Rows:
        journal = (self.folder / JOURNAL).read_bytes()
        return np.frombuffer(journal, self.row_type, len(journal) // self.row_type.itemsize)

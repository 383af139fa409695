"""The state of an unfinished run, saved by the clock, so that the same command can continue it."""

import io
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from ..console import say, silenced
from ..filesystem import make_folder, os_errors, write_whole
from ..hashing import digest
from ..runtime import distributed

INTERVAL = 30  # seconds

State = dict[str, Any]  # tensors, numbers and text, in dicts and lists


class Checkpoints:
    """A folder named after its run. Each file is named by its step and a checksum."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved_at = time.monotonic()
        self._last: Path | None = None  # kept, to stand in if the next is damaged

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= INTERVAL

    def save(self, step: int, state: State) -> None:
        self._saved_at = time.monotonic()
        if distributed.rank() > 0:
            return
        torch.save(state, buffer := io.BytesIO())
        path = self.folder / f"{step:012}-{self._checksum(data := buffer.getvalue())}.pt"
        # Where locks do nothing, a twin of this run may have finished and removed the folder.
        with os_errors(f"Cannot write the checkpoint {path}"), suppress(FileNotFoundError):
            make_folder(self.folder)
            write_whole(path, data)
            self.clear(but={path, self._last})
            self._last = path

    def latest(self) -> State | None:
        return _unpack(distributed.on_rank_zero(self._latest))

    def peek(self) -> State | None:
        """The latest, for this rank alone."""
        with silenced():
            return _unpack(self._latest())

    def clear(self, but: set[Path | None] | None = None) -> None:
        for old in set(self._files()) - (but or set()):
            old.unlink(missing_ok=True)

    def _latest(self) -> bytes | None:
        for path in self._files():  # a twin of this run may remove one meanwhile
            with os_errors(f"Cannot read the checkpoint {path}"), suppress(FileNotFoundError):
                if path.stem.endswith(self._checksum(data := path.read_bytes())):
                    self._last = path
                    return data
                say(f"The checkpoint {path} is damaged, or is another run's. It is passed over.")
        return None

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.pt"), reverse=True)

    def _checksum(self, data: bytes) -> str:
        return digest(self.folder.name, data)


def _unpack(data: bytes | None) -> State | None:
    return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True) if data else None

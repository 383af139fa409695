"""The state of an unfinished run, saved by the clock, so that the same command can continue it."""

import io
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from ..errors import UserError
from ..identity import digest
from ..progress import say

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
        torch.save(state, buffer := io.BytesIO())
        path = self.folder / f"{step:012}-{self._checksum(data := buffer.getvalue())}.pt"
        aside = path.with_suffix(".partial")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with aside.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            aside.replace(path)
        except OSError as error:
            aside.unlink(missing_ok=True)
            raise UserError(f"Cannot write the checkpoint {path}: {error.strerror}.") from None
        for old in set(self.folder.iterdir()) - {path, self._last}:
            old.unlink(missing_ok=True)
        self._saved_at, self._last = time.monotonic(), path

    def latest(self) -> State | None:
        for path in sorted(self.folder.glob("[0-9]*.pt"), reverse=True):
            try:
                data = path.read_bytes()
            except OSError as error:
                raise UserError(f"Cannot read the checkpoint {path}: {error.strerror}.") from None
            if path.stem.endswith(self._checksum(data)):
                self._last = path
                return torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
            say(f"The checkpoint {path} is damaged, or is another run's. It is passed over.")
        return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):  # it may hold other runs
            self.folder.parent.rmdir()

    def _checksum(self, data: bytes) -> str:
        return digest(self.folder.name, data)

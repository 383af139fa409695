"""The state of an unfinished run, saved by the clock, so that the same command can continue it."""

import os
import pickle
import shutil
import time
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from ..errors import UserError
from ..progress import say

INTERVAL = 30  # seconds
KEPT = 2  # the older one stands in for a damaged newer one

State = dict[str, Any]  # tensors, numbers and text, in dicts and lists


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        return time.monotonic() - self._saved_at >= INTERVAL

    def save(self, step: int, state: State) -> None:
        aside = self.folder / f"{uuid.uuid4().hex}.partial"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with aside.open("wb") as file:
                torch.save(state, file)
                file.flush()
                os.fsync(file.fileno())
            aside.replace(self.folder / f"{step:012}.pt")
        except (OSError, RuntimeError) as error:  # torch reports a failed write as the latter
            aside.unlink(missing_ok=True)
            cause = getattr(error.__context__ or error, "strerror", error)
            raise UserError(f"Cannot write a checkpoint to {self.folder}: {cause}.") from None
        for old in self._newest_first()[KEPT:]:
            old.unlink(missing_ok=True)
        self._saved_at = time.monotonic()

    def latest(self) -> State | None:
        for path in self._newest_first():
            try:
                return _read(path)
            except (OSError, RuntimeError, zipfile.BadZipFile, pickle.UnpicklingError):
                say(f"The checkpoint {path} is damaged, and so it is dropped.")
                path.unlink(missing_ok=True)
        return None

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):  # it may hold other runs
            self.folder.parent.rmdir()

    def _newest_first(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.pt"), reverse=True)


def _read(path: Path) -> State:
    with zipfile.ZipFile(path) as archive:
        if member := archive.testzip():  # torch writes checksums, but does not check them
            raise zipfile.BadZipFile(member)
    return torch.load(path, map_location="cpu", weights_only=True)

"""The folder of a run that is not published yet: its lock, status, metrics and checkpoints."""

import json
import os
import shutil
import socket
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from ..console import say
from ..errors import UserError

STATUS, METRICS, LOCK = "status.json", "metrics.jsonl", "lock"
SILENCE = 600  # seconds without a line, after which a run on another machine counts as interrupted
STOPPED = (130, 143, -1)  # exit codes for Ctrl-C, SIGTERM, and a Slurm job that is queued again

State = Literal["running", "interrupted", "failed"]


def write_whole(path: Path, data: bytes) -> None:
    """Readers find the old file or the new one, whenever the writer dies."""
    aside = path.with_name(f"{uuid.uuid4().hex}.partial")
    try:
        with aside.open("wb") as file:
            with suppress(OSError):  # there may be no old file, or no permissions to keep
                shutil.copymode(path, aside)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    while not folder.is_dir():
        with suppress(FileNotFoundError):  # a run that has just finished removed the empty parent
            folder.mkdir(parents=True, exist_ok=True)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    with suppress(OSError):  # it may hold other runs
        folder.parent.rmdir()


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees a dead process's lock. Without locks, a run may be trained twice."""
        with ExitStack() as held:
            with self._writing():
                make_folder(self.folder)
            with suppress(OSError):
                try:
                    held.enter_context(self._lock().acquire(blocking=False))
                except Timeout:
                    say(f"Run {self.folder.name} is being trained by another process. Waiting.")
                    held.enter_context(self._lock().acquire(poll_interval=0.5))
            yield

    @contextmanager
    def attempt(self, about: Mapping[str, Any]) -> Iterator[None]:
        """Record what is being trained, and how that ends if it does not end well."""
        status = {**about, "host": socket.gethostname(), "pid": os.getpid(), "state": "running"}
        self._set(status)
        try:
            yield
        except BaseException as error:
            cause = str(error) if isinstance(error, UserError) else repr(error)
            exited = isinstance(error, SystemExit) and error.code not in STOPPED
            failed = isinstance(error, Exception) or exited
            ending = {"state": "failed", "error": cause} if failed else {"state": "interrupted"}
            with suppress(UserError):  # the disk may be what failed
                self._set(status | ending)
            raise

    def log(self, point: Mapping[str, Any]) -> None:
        with self._writing(), (self.folder / METRICS).open("a") as file:
            file.write(json.dumps(point) + "\n")

    def status(self) -> dict[str, Any]:
        """As it was last written, with the state and the step that it has now."""
        status: dict[str, Any] = {"state": "running"}
        with suppress(OSError, ValueError):
            status |= json.loads((self.folder / STATUS).read_bytes())
        with suppress(OSError, ValueError, IndexError):
            *_, last, _unfinished = (self.folder / METRICS).read_bytes().split(b"\n")
            status["step"] = json.loads(last)["step"]
        if status["state"] == "running" and not self._is_alive(status.get("host")):
            status["state"] = "interrupted"
        return status

    def clear(self) -> None:
        remove_folder(self.folder)

    def _is_alive(self, host: str | None) -> bool:
        with suppress(OSError):
            try:
                if (self.folder / LOCK).exists():
                    with self._lock().acquire(blocking=False):
                        if host == socket.gethostname():
                            return False
            except Timeout:
                return True
        with suppress(OSError):  # it is only starting, or its lock may not reach this machine
            files = [self.folder, *self.folder.glob(METRICS)]
            return time.time() - max(file.stat().st_mtime for file in files) < SILENCE
        return False

    def _lock(self) -> FileLock:
        return FileLock(self.folder / LOCK, fallback_to_soft=False)  # a soft one outlives its owner

    def _set(self, status: Mapping[str, Any]) -> None:
        with self._writing():
            make_folder(self.folder)
            write_whole(self.folder / STATUS, json.dumps(status).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass  # where locks do nothing, a twin of this run has finished and cleared up
        except OSError as error:
            raise UserError(f"Cannot write in {self.folder}: {error.strerror}.") from None

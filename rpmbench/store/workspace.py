"""The folder of a run that is not published yet: its lock, status, metrics and checkpoints."""

import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

lazy from filelock import Timeout

from ..errors import UserError
from ..filesystem import file_lock, locked, make_folder, os_errors, remove_folder, write_whole

STATUS, METRICS, LOCK = "status.json", "metrics.jsonl", "lock"
SILENCE = 600  # seconds without a line, after which a run on another machine counts as interrupted
STOPPED = (130, 143, -1)  # exit codes for Ctrl-C, SIGTERM, and a Slurm job that is queued again


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def locked(self) -> AbstractContextManager[bool]:
        """The system frees a dead process's lock. Without locks, a run may be trained twice."""
        with self._writing():
            make_folder(self.folder)
        waiting = f"Run {self.folder.name} is being trained by another process. Waiting."
        return locked(self.folder / LOCK, waiting)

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
                    with file_lock(self.folder / LOCK).acquire(blocking=False):
                        if host == socket.gethostname():
                            return False
            except Timeout:
                return True
        with suppress(OSError):  # it is only starting, or its lock may not reach this machine
            files = [self.folder, *self.folder.glob(METRICS)]
            return time.time() - max(file.stat().st_mtime for file in files) < SILENCE
        return False

    def _set(self, status: Mapping[str, Any]) -> None:
        with self._writing():
            make_folder(self.folder)
            write_whole(self.folder / STATUS, json.dumps(status).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        # Where locks do nothing, a twin of this run may have finished and removed the folder.
        with os_errors(f"Cannot write in {self.folder}"), suppress(FileNotFoundError):
            yield

"""The files, such as a YAML config, that a user's solver reads as it is imported and built."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from .identity import is_library

# What libraries read for themselves, and only when they are first imported.
_FOREIGN = re.compile(r"(^|/)\.[^/]+/|\.(egg|dist)-info/|^(proc|sys|etc)/")
_watchers: list[set[str]] = []


@dataclass
class Inputs:
    """Their contents are part of a run's id, as the solver's source is."""

    folder: Path  # only files under it, or under the working directory, count
    hashes: set[str] = field(default_factory=set)

    @contextmanager
    def watched(self) -> Iterator[None]:
        _listen()
        opened: set[str] = set()
        _watchers.append(opened)
        try:
            yield
        finally:
            _watchers.pop()
        for path in filter(self._counts, (Path(name).resolve() for name in opened)):
            with path.open("rb") as file:
                self.hashes.add(hashlib.file_digest(file, "sha256").hexdigest())

    def _counts(self, path: Path) -> bool:
        if path.suffix in (".py", ".pyc") or is_library(path) or not path.is_file():
            return False  # source is hashed elsewhere, without its comments
        near = (one for one in (self.folder, Path.cwd()) if path.is_relative_to(one))
        return any(not _FOREIGN.search(path.relative_to(one).as_posix()) for one in near)


@cache
def _listen() -> None:
    """Only once a solver's file is used, as a hook cannot be removed."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers:
            name, _, flags = arguments
            if not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                _watchers[-1].add(os.fsdecode(name))

    sys.addaudithook(note)

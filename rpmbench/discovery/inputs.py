"""What a user's solver takes in as it is imported and built, which its source does not show."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

from ..hashing import is_library

# Folders that a library may read for itself, and only on its first call.
_FOREIGN = re.compile(r"(^|/)\.[^/]+/|\.(egg|dist)-info/|^/(proc|sys|etc|usr)/")
_watchers: list[set[str]] = []


@dataclass
class Inputs:
    folder: Path  # the solver's
    hashes: dict[Path, str] = field(default_factory=dict)  # of files, such as a YAML config
    modules: dict[str, Path] = field(default_factory=dict)  # the user's, however it imported them
    _loaded: dict[Path, str] = field(default_factory=dict)  # the hashes of those modules' files
    _environment: dict[str, str] = field(default_factory=os.environ.copy)

    def unchanged(self) -> bool:
        files = self._loaded | self.hashes
        return os.environ == self._environment and all(
            file.is_file() and _hash(file) == known for file, known in files.items()
        )

    @contextmanager
    def watched(self) -> Iterator[None]:
        _listen()
        opened: set[str] = set()
        known = set(sys.modules)
        _watchers.append(opened)
        try:
            yield
        finally:
            _watchers.pop()
            for name in set(sys.modules) - known:
                file = Path(getattr(sys.modules[name], "__file__", None) or "")
                if file.suffix == ".py" and _is_users(file) and not name.startswith("rpmbench."):
                    self.modules[name] = file
                    self._loaded[file] = _hash(file) if file.is_file() else ""
        paths = (Path(os.path.normpath(Path.cwd() / name)) for name in opened)
        self.hashes |= {path: _hash(path) for path in paths if self._counts(path)}

    def _counts(self, path: Path) -> bool:
        if not path.is_file() or is_library(path) or path in self.modules.values():
            return False  # a module is read when it warns, and is hashed without its comments
        shared = next(filter(path.is_relative_to, (self.folder, *self.folder.parents)), path.anchor)
        apart = path if str(shared) == path.anchor else path.relative_to(shared)
        return not _FOREIGN.search(apart.as_posix())


def _hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _is_users(file: Path) -> bool:
    return not is_library(file) and not file.is_relative_to(Path(__file__).parents[1])


def _asked_by_the_user() -> bool:
    """Rather than by the import system, or by a library as it is first imported."""
    for frame, _ in walk_stack(sys._getframe()):
        file, function = frame.f_code.co_filename, frame.f_code.co_name
        if file.startswith("<frozen importlib"):
            return False
        if not file.startswith("<") and _is_users(Path(file)):
            return True
        if function == "<module>":
            return False
    return False


@cache
def _listen() -> None:
    """Only once a solver's file is used, as a hook cannot be removed."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers:
            name, _, flags = arguments
            reads = not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR)
            if reads and _asked_by_the_user():
                _watchers[-1].add(os.fsdecode(name))

    sys.addaudithook(note)

"""Recognising a source by its content, without reading all of it at every run."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from ...console import bar, say
from ...filesystem import locked, write_whole
from ...hashing import digest
from .sources import CHECKSUMMED_TARS, may_hold_puzzles, reading, walk

NPZ_TAIL = 1024  # bytes, which hold the zip directory, and so a checksum of every array
TAR_ENDS = 2**20
MANY_FILES = 200_000  # each takes a `stat`, which on a cluster is a call to a server


def stamp(source: Path, memos: Path) -> str:
    """A hash of the content of `source`, remembered in `memos` while no size or time changes."""
    with reading(source):
        files = list(walk(source)) if source.is_dir() else [str(source)]
        if len(files) > MANY_FILES:
            say(
                f"Checking {len(files):,} files for changes. To skip that, give --data the cache "
                "folder, which `rpmbench data import` prints."
            )
        memo = memos / _status(files)
        if known := _recall(memo):
            return known
        waiting = "Another run is looking at the same files. Waiting for it."
        with locked(memo.with_suffix(".lock"), waiting):
            content = _recall(memo) or (
                _folder_content(source, files) if source.is_dir() else _archive_content(source)
            )
            _remember(memo, content)
        return content


def _recall(memo: Path) -> str | None:
    with suppress(OSError):
        return memo.read_text()
    return None


def _remember(memo: Path, content: str) -> None:
    with suppress(OSError):  # a read-only cache only makes this slower
        memo.parent.mkdir(parents=True, exist_ok=True)
        write_whole(memo, content.encode())


def _status(files: list[str]) -> str:
    state = hashlib.sha256()
    for file in files:
        with suppress(FileNotFoundError):  # a dangling link
            info = os.stat(file)  # noqa: PTH116 (a Path for each of a million files is slow)
            state.update(os.fsencode(f"{file} {info.st_size} {info.st_mtime} {info.st_ctime_ns}"))
    return state.hexdigest()[:32]


def _folder_content(folder: Path, files: list[str]) -> str:
    state = hashlib.sha256()
    stems = {file.removesuffix(".npz") for file in files if file.endswith(".npz")}
    with bar("look") as progress:
        for done, file in enumerate(files, 1):
            stem, _, suffix = file.rpartition(".")
            # Of the files that are not an npz, it matters only that they are there.
            if stem in stems or may_hold_puzzles(file.rpartition(os.sep)[2]):
                state.update(os.fsencode(file.removeprefix(str(folder)).replace(os.sep, "/")))
                state.update(_tail(file, NPZ_TAIL) if suffix == "npz" else b"")
            progress.update(done / len(files))
    return state.hexdigest()[:16]


def _archive_content(archive: Path) -> str:
    with archive.open("rb") as file:
        if not archive.name.lower().endswith(CHECKSUMMED_TARS):
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
        # Such a tar ends with a checksum of all that is in it.
        return digest(archive.stat().st_size, file.read(TAR_ENDS), _tail(archive, TAR_ENDS))


def _tail(path: str | Path, size: int) -> bytes:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        file.seek(max(0, file.seek(0, os.SEEK_END) - size))
        return file.read()

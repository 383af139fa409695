"""Recognising a source by its content, without reading all of it at every run."""

import hashlib
import os
import random
from contextlib import suppress
from pathlib import Path

from ...console import bar, say
from ...filesystem import locked, write_whole
from ...hashing import digest
from .sources import CHECKSUMMED_TARS, may_hold_puzzles, reading, walk

NPZ_TAIL = 1024  # bytes, which hold the zip directory, and so a checksum of every array
TAR_ENDS = 2**20
# Each file that is checked takes a `stat`, which on a cluster is a call to a server.
CHECKED_WHOLE, SAMPLED = 200_000, 10_000  # files: any RAVEN dataset, and a sample of a larger one
UNCHANGED = (
    "{source} has the same {count:,} names as before, and a sample of {sampled:,} files is "
    "unchanged. If you have overwritten files in place, run `rpmbench data import` first: it "
    "checks them all."
)


def stamp(source: Path, memos: Path, thorough: bool) -> str:
    """A hash of the content of `source`, remembered in `memos` until it is seen to change.

    That takes every name, every folder's times, and the files' sizes and times. Of a huge folder,
    only a `thorough` look checks more than a sample of the files.
    """
    with reading(source):
        files = list(walk(source)) if source.is_dir() else [str(source)]
        memo = memos / _quick_status(source, files)
        if not thorough and (known := _recall(memo)):
            if len(files) > CHECKED_WHOLE:
                say(UNCHANGED.format(source=source, count=len(files), sampled=SAMPLED))
            return known
        waiting = "Another run is looking at the same files. Waiting for it."
        with locked(memo.with_suffix(".lock"), waiting):
            content = (not thorough and _recall(memo)) or _content(source, files, memos)
            _remember(memo, content)
        return content


def _content(source: Path, files: list[str], memos: Path) -> str:
    memo = memos / _status(files)
    if not (content := _recall(memo)):
        content = _folder_content(source, files) if source.is_dir() else _archive_content(source)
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


def _quick_status(source: Path, files: list[str]) -> str:
    names = hashlib.sha256(os.fsencode("\0".join(files))).hexdigest()
    # A folder's times change when a file in it is replaced by another of the same name.
    folders = {file.rpartition(os.sep)[0] for file in files} if source.is_dir() else ()
    sample = files if len(files) <= CHECKED_WHOLE else random.Random(0).sample(files, SAMPLED)
    return digest(names, _status([*sorted(folders), *sample]))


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

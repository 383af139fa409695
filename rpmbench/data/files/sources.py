"""The files in a folder, a tar archive or a zip, without unpacking anything."""

import os
import tarfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import IO
from zipfile import ZipFile

from ...errors import UserError
from .npz import SIZE_LIMIT, UNPACKING_ERRORS, BadFileError

CHECKSUMMED_TARS = (".tar.gz", ".tgz", ".tar.xz", ".txz", ".tar.bz2", ".tbz2")  # zstd's is optional
ARCHIVES = (*CHECKSUMMED_TARS, ".tar.zst", ".tzst", ".tar", ".zip")
DAMAGE = (tarfile.TarError, *UNPACKING_ERRORS)


@dataclass(frozen=True)
class Member:
    path: PurePath  # with the archive's path in front. It names the file, and is never written to.
    size: int
    read: Callable[[], bytes]  # from any thread; may raise one of `DAMAGE`
    progress: float  # the share of the source that has gone by


def is_litter(name: str) -> bool:
    """Whether a file or folder is one that operating systems and editors leave about."""
    return name.startswith(".") or name == "__MACOSX"


def may_hold_puzzles(name: str) -> bool:
    return ".npz" in name.lower() or name.lower().endswith(ARCHIVES)


def is_subfolder(item: os.DirEntry[str]) -> bool:
    """Asking may take a `stat`, which is spared for the files that come in millions."""
    return not item.name.endswith((".npz", ".xml")) and item.is_dir()


@contextmanager
def members(source: Path) -> Iterator[Iterator[Member]]:
    """Every file in `source`, always in the same order."""
    if source.is_dir():
        yield _folder_members(source)
        return
    with reading(source):
        file = source.open("rb")
    with file:
        is_zip = file.read(2) == b"PK"
        file.seek(0)
        yield (_zip_members if is_zip else _tar_members)(source, file)


@contextmanager
def reading(source: PurePath) -> Iterator[None]:
    """Turns a failure to read `source` into a message that names it.

    The message has a `__cause__` only if the fault is the system's and not the file's.
    """
    try:
        yield
    except BadFileError as error:
        raise UserError(f"{source} {error}.") from None
    except DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise UserError(f"Cannot read {error.filename or source}: {error.strerror}.") from error
        reason = str(error).partition("\n")[0].rstrip(":")
        raise UserError(f"{source} is truncated, damaged or not an archive ({reason}).") from None


def walk(folder: Path, around: tuple[Path, ...] = ()) -> Iterator[str]:
    """Every file at any depth. A link to a folder that it lies in is not followed."""
    if (real := folder.resolve()) in around:
        return
    with os.scandir(folder) as listing:
        items = sorted(
            (item.path, is_subfolder(item)) for item in listing if not is_litter(item.name)
        )
    for path, is_folder in items:
        if is_folder:
            yield from walk(Path(path), (*around, real))
        else:
            yield path


def _folder_members(folder: Path) -> Iterator[Member]:
    with reading(folder):
        files = list(walk(folder))
    for done, file in enumerate(files, 1):
        path = Path(file)
        yield Member(path, 0, partial(_read_file, path), done / len(files))


def _read_file(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, SIZE_LIMIT + 1))


def _zip_members(source: Path, file: IO[bytes]) -> Iterator[Member]:
    with reading(source):
        archive = ZipFile(file)
    infos = archive.infolist()
    for done, info in enumerate(infos, 1):
        if not info.is_dir() and (path := _inside(source, info.filename)):
            yield Member(path, info.file_size, partial(archive.read, info), done / len(infos))


def _tar_members(source: Path, file: IO[bytes]) -> Iterator[Member]:
    total = source.stat().st_size
    with reading(source), tarfile.open(fileobj=file) as archive:
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it remembers them all
            if info.isdir() or not (path := _inside(source, info.name)):
                continue
            # A stream cannot go back, so each file is read now, wanted or not.
            content = (
                archive.extractfile(info) if info.isreg() and info.size <= SIZE_LIMIT else None
            )
            read = partial(bytes, content.read()) if content else _refuse_link
            yield Member(path, info.size, read, file.tell() / total)
        # tarfile takes a cut-off or damaged header for the end. The true end is a run of zeros.
        ending = archive.fileobj.read(SIZE_LIMIT)
        if not ending or ending.strip(b"\0"):
            raise EOFError("it stops short of its end marker")


def _refuse_link() -> bytes:
    raise BadFileError("is a link, not a file. Pack with `tar --dereference --hard-dereference`")


def _inside(archive: Path, name: str) -> PurePath | None:
    parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    return None if any(map(is_litter, parts)) else PurePath(archive, *parts)

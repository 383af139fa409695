"""Files and folders: clear errors, writes that are never left half done, and locks."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

lazy from filelock import FileLock, Timeout

from .console import say
from .errors import UserError

PathLike = str | os.PathLike[str]


@contextmanager
def os_errors(failure: str, advice: str = "") -> Iterator[None]:
    """Turn an `OSError` into a `UserError` that gives `failure` and the system's reason."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{failure}: {error.strerror or error}. {advice}".rstrip()) from None


def exists(path: Path) -> bool:
    return _mode(path) != 0


def is_folder(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def _mode(path: Path) -> int:
    """Unlike `Path.exists`, this does not take every error to mean "not there"."""
    with os_errors(f"Cannot reach {path}"), suppress(FileNotFoundError, NotADirectoryError):
        return path.stat().st_mode
    return 0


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


def file_lock(path: Path) -> FileLock:
    return FileLock(path, fallback_to_soft=False)  # a soft lock would outlive its owner


@contextmanager
def locked(path: Path, waiting: str) -> Iterator[bool]:
    """Gives whether the lock is held: some mounts have none. It says `waiting` if it must wait."""
    lock = file_lock(path)
    with ExitStack() as held:
        with suppress(OSError):
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                say(waiting)
                held.enter_context(lock.acquire(poll_interval=0.2))
        yield lock.is_locked


def out_file(path: PathLike, suffix: str) -> Path:
    """The file that `--out` names. It is checked now, rather than after the work."""
    file = Path(path).expanduser()
    if file.suffix.lower() != suffix:
        raise UserError(f"--out must end in {suffix}, which {file} does not.")
    if not is_folder(file.parent):
        raise UserError(f"Cannot write --out {file}: there is no folder {file.parent}.")
    if exists(file) and not is_file(file):
        raise UserError(f"Cannot write --out {file}: it is there already, and is not a file.")
    return file


def write_out(file: Path, content: bytes) -> None:
    with os_errors(f"Cannot write --out {file}"):
        write_whole(file.resolve(), content)  # a link stays a link


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Gives a scratch folder, whose content `folder` gets when the block ends without an error."""
    is_new = not exists(folder)
    with os_errors(f"Cannot write --out {folder}"):
        if not is_new and (not is_folder(folder) or any(folder.iterdir())):
            raise UserError(f"--out {folder} is in use. Name a new or empty folder.")
        # One that exists may be a mount point or a shell's working folder, so it is not replaced.
        scratch = (folder.parent if is_new else folder) / f".{uuid.uuid4().hex}.partial"
        try:
            scratch.mkdir(parents=True)
            yield scratch
            if is_new:
                scratch.rename(folder)
            else:
                _move_all(scratch, folder)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_all(source: Path, target: Path) -> None:
    names = [path.name for path in source.iterdir()]
    try:
        for name in names:
            (source / name).rename(target / name)
    except BaseException:
        for name in names:
            if not (source / name).exists():
                (target / name).rename(source / name)
        raise

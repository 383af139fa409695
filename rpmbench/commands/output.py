"""What the user names with `--out`. It is written whole, or left as it was."""

import io
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..api.plugin import PathLike
from ..errors import UserError
from ..filesystem import exists, is_file, is_folder
from ..store.workspace import write_whole


def out_file(path: PathLike, suffix: str) -> Path:
    """Checked now, rather than after the work."""
    file = Path(path).expanduser()
    if file.suffix.lower() != suffix:
        raise UserError(f"--out must end in {suffix}, which {file} does not.")
    if not is_folder(file.parent):
        raise UserError(f"Cannot write --out {file}: there is no folder {file.parent}.")
    if exists(file) and not is_file(file):
        raise UserError(f"Cannot write --out {file}: it is there already, and is not a file.")
    return file


@contextmanager
def writing(file: Path) -> Iterator[io.BytesIO]:
    """Gives a buffer, whose content replaces `file` when the block ends without an error."""
    yield (content := io.BytesIO())
    with _explained(file):
        write_whole(file.resolve(), content.getvalue())  # a link stays a link


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Gives a scratch folder, whose content `folder` gets when the block ends without an error."""
    is_new = not exists(folder)
    with _explained(folder):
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


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write --out {path}: {error.strerror}.") from None

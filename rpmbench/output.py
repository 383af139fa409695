"""Files that the user names with `--out`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import UserError
from .interfaces import PathLike
from .paths import is_folder


def out_file(path: PathLike, suffix: str) -> Path:
    """Checked now, rather than after the work."""
    file = Path(path).expanduser()
    if file.suffix.lower() != suffix:
        raise UserError(f"--out must end in {suffix}, which {file} does not.")
    if not is_folder(file.parent):
        raise UserError(f"Cannot write --out {file}: there is no folder {file.parent}.")
    return file


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(f"Cannot write --out {path}: {error.strerror}.") from None

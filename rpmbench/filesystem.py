"""Looking at paths that the user gave. `Path.exists` takes any error to mean "not there"."""

import stat
from pathlib import Path

from .errors import UserError


def exists(path: Path) -> bool:
    return _mode(path) != 0


def is_folder(path: Path) -> bool:
    return stat.S_ISDIR(_mode(path))


def is_file(path: Path) -> bool:
    return stat.S_ISREG(_mode(path))


def _mode(path: Path) -> int:
    try:
        return path.stat().st_mode
    except FileNotFoundError, NotADirectoryError:
        return 0
    except OSError as error:
        raise UserError(f"Cannot reach {path}: {error.strerror}.") from None

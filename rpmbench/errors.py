"""The one exception that users see."""

import difflib
from collections.abc import Collection, Iterable
from typing import cast


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause, and needs no traceback."""


class DivergedError(UserError):
    """Training produced values that are not finite, and would do so again if it were resumed."""

    def __init__(self, symptom: str) -> None:
        super().__init__(f"{symptom}, so nothing was stored. Try a lower train.lr.")


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest that is."""
    known = sorted(known)
    folded = {option.lower(): option for option in known}
    nearest = [folded[match] for match in difflib.get_close_matches(str(name).lower(), folded, n=1)]
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {listed(known, 60) or 'none'}."
    return UserError(f"Unknown {kind} {name!r}. {hint}")


def check_choice[T: str](kind: str, name: object, known: Collection[T]) -> T:
    if name not in known:
        raise unknown(kind, name, known)
    return cast(T, name)


def check_range(option: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise UserError(f"{option} must be from {least} to {most}, not {value}.")


def listed(names: Iterable[str], most: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")

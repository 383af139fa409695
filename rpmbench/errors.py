"""The one exception that users see."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause, and needs no traceback."""


class DivergedError(UserError):
    """Training produced values that are not finite, and would do so again if it were resumed."""

    def __init__(self, symptom: str) -> None:
        super().__init__(f"{symptom}, so nothing was stored. Try a lower train.lr.")


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest that is."""
    known = sorted(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"Known: {', '.join(known) or 'none'}."
    return UserError(f"Unknown {kind} {name!r}. {hint}")

"""Generous limits on every size, so that a slip of the hand is refused before any work."""

from typing import Annotated, Any, get_args, get_type_hints

from annotated_types import Interval

MOST_SCORED = 10**6  # puzzles of one configuration. PGM's official test split has 200,000.
MOST_LISTED = 10**7  # puzzles that are exported or audited. A regime of PGM has 1,420,000.
MOST_SEEN = 2 * 10**9  # puzzles in all of a run's batches
LARGEST_SEED = 2**63 - 1

# A setting's type carries its limit.
Few = Annotated[int, Interval(gt=0, le=1_024)]  # layers, heads, tokens, options
Width = Annotated[int, Interval(gt=0, le=16_384)]  # features, channels
Many = Annotated[int, Interval(gt=0, le=65_536)]  # things held at once: a batch, a codebook
Count = Annotated[int, Interval(gt=0, le=10**9)]  # things that take no memory of their own


def limits(settings: Any) -> dict[str, int]:
    """The largest whole number that each field of a dataclass takes, where it has one."""
    hints = get_type_hints(type(settings), include_extras=True)
    return {name: min(found) for name, hint in hints.items() if (found := _bounds(hint))}


def _bounds(hint: Any) -> list[int]:
    parts = get_args(hint)
    if parts[:1] == (int,):
        return [part.le for part in parts if isinstance(getattr(part, "le", None), int)]
    return [bound for part in parts for bound in _bounds(part)]

"""The filters that tables, reports and notebooks share."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..result import Result, Summary

Patterns = str | Sequence[str] | None  # names, with * for anything; in a list or between commas


def matches(name: str, patterns: Patterns) -> bool:
    if patterns is None:
        return True
    wanted = patterns.split(",") if isinstance(patterns, str) else patterns
    return any(name == one.strip() or fnmatchcase(name, one.strip()) for one in wanted)


class Filters(NamedTuple):
    """Each is for the field of a `Result` that has its name."""

    solver: Patterns
    objective: Patterns
    task: Patterns
    preset: Patterns
    data: Patterns

    def choose(self, summaries: Iterable[Summary]) -> list[Result]:
        """The runs and evaluations that match, without the verifiers."""
        given = {field: wanted for field, wanted in self._asdict().items() if wanted is not None}
        return [
            one
            for one in summaries
            if isinstance(one, Result)
            and not one.auxiliary
            and all(matches(getattr(one, field), wanted) for field, wanted in given.items())
        ]

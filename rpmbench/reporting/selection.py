"""The filters that tables, reports and notebooks share."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..result import Result, Summary

Patterns = str | Sequence[str] | None  # names, with * for anything; in a list or between commas


def matches(name: str, patterns: Patterns) -> bool:
    if patterns is None:
        return True
    wanted = patterns.split(",") if isinstance(patterns, str) else patterns
    return any(name == one.strip() or fnmatchcase(name, one.strip()) for one in wanted)


def chosen(summaries: Iterable[Summary], **filters: Patterns) -> list[Result]:
    """The runs and evaluations whose fields match, without the verifiers."""
    given = {field: patterns for field, patterns in filters.items() if patterns is not None}
    return [
        one
        for one in summaries
        if isinstance(one, Result)
        and not one.auxiliary
        and all(matches(getattr(one, field), patterns) for field, patterns in given.items())
    ]

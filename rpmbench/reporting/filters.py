"""The filters that tables, reports and notebooks share."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypedDict, cast

from ..console import say
from ..errors import UserError, check_choice
from ..store import Result, Summary
lazy from ..settings import split_values

Patterns = str | Sequence[str] | None  # names, with * for anything; in a list or between commas


class Filters(TypedDict, total=False):
    """Each is for the field of a `Result` that has its name."""

    solver: Patterns
    objective: Patterns
    task: Patterns
    preset: Patterns
    data: Patterns


def matches(name: str, patterns: Patterns) -> bool:
    return patterns is None or any(
        name == pattern or fnmatchcase(name, pattern) for pattern in _each(patterns)
    )


def _each(patterns: str | Iterable[str]) -> list[str]:
    return split_values(patterns) if isinstance(patterns, str) else list(patterns)


def filtered(summaries: Iterable[Summary], filters: Filters) -> list[Result]:
    """The runs and evaluations that match, without the verifiers."""
    results = [item for item in summaries if isinstance(item, Result) and not item.auxiliary]
    chosen = results
    if not any(matches(source, filters.get("data")) for source in ("generated", "files")):
        raise UserError(f"Here --data is a filter: generated or files, not {filters['data']!r}.")
    for field, wanted in filters.items():
        check_choice("filter", field, Filters.__annotations__)
        if wanted is None:
            continue
        patterns = _each(cast(Iterable[str], wanted))
        names = {getattr(result, field) for result in results}
        if field == "objective":  # a stack is stored in alphabetical order
            patterns += ["+".join(sorted(stack.split("+"))) for stack in patterns]
        kept = {name for name in names if matches(name, patterns)}
        if names and not kept:
            say(f"No result has the {field} {wanted!r}. There are: {', '.join(sorted(names))}.")
        chosen = [result for result in chosen if getattr(result, field) in kept]
    return chosen

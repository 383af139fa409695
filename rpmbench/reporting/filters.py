"""The filters that tables, reports and notebooks share."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..console import say
from ..errors import UserError
from ..store.summaries import Result, Summary

SOURCES = ("generated", "files")

Patterns = str | Sequence[str] | None  # names, with * for anything; in a list or between commas


def matches(name: str, patterns: Patterns) -> bool:
    return patterns is None or any(
        name == pattern or fnmatchcase(name, pattern) for pattern in _each(patterns)
    )


def _each(patterns: str | Sequence[str]) -> list[str]:
    return [
        pattern.strip()
        for pattern in (patterns.split(",") if isinstance(patterns, str) else patterns)
    ]


class Filters(NamedTuple):
    """Each is for the field of a `Result` that has its name."""

    solver: Patterns
    objective: Patterns
    task: Patterns
    preset: Patterns
    data: Patterns

    def choose(self, summaries: Iterable[Summary]) -> list[Result]:
        """The runs and evaluations that match, without the verifiers."""
        results = [item for item in summaries if isinstance(item, Result) and not item.auxiliary]
        if self.data is not None and not any(matches(source, self.data) for source in SOURCES):
            raise UserError(f"Here --data is a filter: generated or files, not {self.data!r}.")
        chosen = results
        for field, wanted in self._asdict().items():
            if wanted is None:
                continue
            patterns, names = _each(wanted), {getattr(result, field) for result in results}
            if field == "objective":  # a stack is stored in alphabetical order
                patterns += ["+".join(sorted(stack.split("+"))) for stack in patterns]
            kept = {name for name in names if matches(name, patterns)}
            if names and not kept:
                say(f"No result has the {field} {wanted!r}. There are: {', '.join(sorted(names))}.")
            chosen = [result for result in chosen if getattr(result, field) in kept]
        return chosen

"""The filters that tables, reports and notebooks share."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from ..errors import UserError
from ..progress import say
from ..result import Result, Summary

SOURCES = ("generated", "files")

Patterns = str | Sequence[str] | None  # names, with * for anything; in a list or between commas


def matches(name: str, patterns: Patterns) -> bool:
    return patterns is None or any(name == one or fnmatchcase(name, one) for one in _each(patterns))


def _each(patterns: str | Sequence[str]) -> list[str]:
    return [one.strip() for one in (patterns.split(",") if isinstance(patterns, str) else patterns)]


class Filters(NamedTuple):
    """Each is for the field of a `Result` that has its name."""

    solver: Patterns
    objective: Patterns
    task: Patterns
    preset: Patterns
    data: Patterns

    def choose(self, summaries: Iterable[Summary]) -> list[Result]:
        """The runs and evaluations that match, without the verifiers."""
        results = [one for one in summaries if isinstance(one, Result) and not one.auxiliary]
        if self.data is not None and not any(matches(one, self.data) for one in SOURCES):
            raise UserError(f"Here --data is a filter: generated or files, not {self.data!r}.")
        chosen = results
        for field, wanted in self._asdict().items():
            if wanted is None:
                continue
            patterns, names = _each(wanted), {getattr(one, field) for one in results}
            if field == "objective":  # a stack is stored in alphabetical order
                patterns += ["+".join(sorted(one.split("+"))) for one in patterns]
            kept = {name for name in names if matches(name, patterns)}
            if names and not kept:
                say(f"No result has the {field} {wanted!r}. There are: {', '.join(sorted(names))}.")
            chosen = [one for one in chosen if getattr(one, field) in kept]
        return chosen

"""Figures from the literature. None of them was measured here."""

import csv
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ..console import say
from .filters import Patterns, matches
from .rows import Row


@dataclass(frozen=True)
class Figure:
    """A line of `published.csv`."""

    model: str
    solver: str  # the model's name as `--solver` spells it
    objective: str  # where the paper reports the model with several of rpmbench's
    task: str
    metric: str
    component: str
    settings: str  # of an ablation, as `--set` would take them
    percent: str
    source: str
    protocol: str


@cache
def figures() -> list[Figure]:
    with files(__package__).joinpath("published.csv").open(encoding="utf-8") as file:
        return [Figure(**line) for line in csv.DictReader(file)]


def figures_of(solver: Patterns, objective: Patterns) -> list[Figure]:
    """A model answers to its printed name too. `objective` chooses only among a model's own."""
    found = [
        figure
        for figure in figures()
        if (matches(figure.solver, solver) or matches(figure.model, solver))
        and (not figure.objective or matches(figure.objective, objective))
    ]
    if not found:
        names = ", ".join(sorted({figure.solver for figure in figures()}))
        say(f"No published figure matches the filters. To see some, add to --solver: {names}.")
    return found


def published_rows(
    chosen: Iterable[Figure],
    tasks: Collection[str],
    metric: str,
    by: str | None,
    varied: Collection[str],
) -> Iterator[Row]:
    """Those for `tasks`. An ablation is among them only if one of its settings was `varied`."""
    wanted = "verifier" if metric == "generation" else metric  # no paper has the other judge
    for figure in chosen:
        task, group = figure.task, figure.component or None
        whole, _, part = task.rpartition("-")
        if by == "configuration" and task not in tasks and whole in tasks and part != "fair":
            task, group = whole, part
        settings = dict(pair.split("=") for pair in figure.settings.split())
        if (
            task in tasks
            and figure.metric == wanted
            and (not settings or set(settings) & set(varied))
        ):
            group = settings.pop(by, group) if by else group
            notes = [figure.protocol, *(f"{key}={value}" for key, value in settings.items())]
            value = float(figure.percent) / 100
            yield Row(
                figure.model,
                "",
                task,
                group,
                "published",
                wanted,
                value,
                notes=notes,
                source=figure.source,
            )

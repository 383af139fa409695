"""Figures from the literature. None of them was measured here."""

import csv
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from .rows import Row


@dataclass(frozen=True)
class Figure:
    """A line of `published.csv`."""

    model: str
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


def published_rows(
    tasks: Collection[str], metric: str, by: str | None, varied: Collection[str]
) -> Iterator[Row]:
    """Those for `tasks`. An ablation is among them only if one of its settings was `varied`."""
    wanted = "verifier" if metric == "generation" else metric  # no paper has the other judge
    for figure in figures():
        task, group = figure.task, figure.component or None
        whole, _, part = task.rpartition("-")
        if by == "configuration" and task not in tasks and whole in tasks and part != "fair":
            task, group = whole, part
        settings = dict(one.split("=") for one in figure.settings.split())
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

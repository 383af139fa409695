"""Figures from the literature. None of them was measured here."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ..console import say
from ..settings import assignments
from ..store import Result
from .filters import Filters, Patterns, matches
from .rows import Row


@dataclass(frozen=True)
class Figure:
    """A line of `published.csv`."""

    model: str
    solver: str  # the model's name as `--solver` spells it
    objective: str  # where the paper reports the model with several of rpmbench's
    task: str
    configuration: str  # the end of the task's name, if it is one configuration of a dataset
    metric: str
    component: str
    settings: str  # of an ablation, as `--set` would take them
    percent: str
    source: str
    protocol: str

    @property
    def dataset(self) -> str:
        return self.task.removesuffix(f"-{self.configuration}")


@cache
def figures() -> list[Figure]:
    with Path(__file__).with_suffix(".csv").open(encoding="utf-8") as file:
        return [Figure(**line) for line in csv.DictReader(file)]


@cache
def configurations() -> list[str]:
    """The names of the datasets' configurations, in the order that papers use."""
    return list(dict.fromkeys(figure.configuration for figure in figures() if figure.configuration))


def published_rows(
    results: Sequence[Result], filters: Filters, metric: str, by: str | None, average: bool
) -> Iterator[Row]:
    """Those for the tasks of `results`, or for the tasks that a filter names."""
    pattern = filters.get("task")
    tasks = {item.task for item in (figures() if pattern or not results else results)}
    tasks = {task for task in tasks if matches(task, pattern)}
    if average:  # a mean over a dataset's configurations is published under the dataset's name
        tasks |= {figure.dataset for figure in figures() if figure.task in tasks}
    varied = {by, *(*result.changed for result in results)}
    wanted = "verifier" if metric == "generation" else metric  # no paper has the other judge
    for figure in _figures_of(filters.get("solver"), filters.get("objective")):
        task, group = figure.task, figure.component or None
        if by == "configuration" and task not in tasks and figure.configuration:
            task, group = figure.dataset, figure.configuration
        settings = dict(pair.split("=") for pair in figure.settings.split())
        is_relevant = not settings or varied & settings.keys()  # an ablation may not be
        if task in tasks and figure.metric == wanted and is_relevant:
            group = settings.pop(by, group) if by else group
            notes = [figure.protocol, *assignments(settings)]
            cells = figure.model, "", task, group, "published", wanted, float(figure.percent) / 100
            yield Row(*cells, notes=notes, source=figure.source)


def _figures_of(solver: Patterns, objective: Patterns) -> list[Figure]:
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

"""`rpmbench table`: the results in a store, with the seeds of each experiment together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..api.plugin import PathLike
from ..console import say
from ..errors import unknown
from ..filesystem import exists
from ..reporting.filters import Filters, Patterns, matches
from ..reporting.formats import FOR_PEOPLE, FOR_PROGRAMS
from ..reporting.layout import Panel, panels
from ..reporting.marks import marked
from ..reporting.measures import BREAKDOWNS, METRICS, conditions
from ..reporting.published import figures, figures_of, published_rows
from ..reporting.rows import Row, rows_of, task_means
from ..reporting.seed_groups import choose_settings, gather
from ..store.store import DEFAULT, Store
from ..store.summaries import Result, Summary

NEEDS = {
    "rule": "It needs an objective that learns the rules.",
    "generation": "It needs `rpmbench generate`, without --greedy.",
    "verifier": "It needs `rpmbench generate --verifier`, without --greedy.",
}


class Table(list[Row]):
    """A row for each figure. It prints with models down and tasks across."""

    def __init__(self, rows: Iterable[Row] = (), by: str | None = None) -> None:
        super().__init__(rows)
        self.by = by

    def __repr__(self) -> str:
        return self.render()

    def panels(self) -> list[Panel]:
        return list(panels(self, self.by))

    def render(self, format: str = "plain") -> str:
        if format in FOR_PROGRAMS:
            return FOR_PROGRAMS[format](self)
        if format not in FOR_PEOPLE:
            raise unknown("format", format, [*FOR_PEOPLE, *FOR_PROGRAMS])
        return "\n\n".join(map(FOR_PEOPLE[format], self.panels())) or "No results match."


def table(
    *,
    store: PathLike = DEFAULT,
    solver: Patterns = None,
    objective: Patterns = None,
    task: Patterns = None,
    preset: Patterns = None,
    data: Patterns = None,
    by: str | None = None,
    metric: str = "accuracy",
    select: str | None = None,
    average: bool = False,
    published: bool = False,
    merge_versions: bool = False,
) -> Table:
    """Only seeds are averaged, and tasks if `average` asks: never settings or data.

    Nor are versions of the code, unless `merge_versions` asks.
    """
    if select not in (None, "val"):
        raise unknown("--select", select, ["val"])
    opened = Store(store)
    summaries = [] if published and not exists(opened.path) else opened.summaries()
    results = Filters(solver, objective, task, preset, data).choose(summaries)
    rows = tabulated(results, summaries, metric, by, select is not None, merge_versions)
    if results and not rows:
        say(f"None of the {len(results):,} results has --metric {metric}. {NEEDS.get(metric, '')}")
    if average:
        means = list(task_means(rows))
        rows += means
        if not means:
            say("No line has every task, so there is no mean. Narrow them down with --task.")
    if published:
        tasks = {
            item.task
            for item in (figures() if task or not results else results)
            if matches(item.task, task)
        }
        if average:  # a mean over one dataset's configurations is published under its name
            tasks |= {name.rpartition("-")[0] for name in tasks if name.endswith("-center")}
        varied = {by or "", *(key for result in results for key in result.changed)}
        rows += published_rows(figures_of(solver, objective), tasks, metric, by, varied)
    return rows


def tabulated(
    results: Sequence[Result],
    summaries: Sequence[Summary],
    metric: str = "accuracy",
    by: str | None = None,
    select: bool = False,
    merge_versions: bool = False,
) -> Table:
    """Of `results`. Their generations, and those generations' verifiers, are among `summaries`."""
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    if (
        results
        and by not in (None, *BREAKDOWNS)
        and not any(by in result.settings for result in results)
    ):
        raise unknown(
            "--by", by, {*BREAKDOWNS, *(key for result in results for key in result.settings)}
        )
    # Among all runs, so that neither a filter nor the metric can change the winner.
    runs = [item for item in summaries if isinstance(item, Result) and not item.is_evaluation]
    choices = choose_settings(runs, by, merge_versions) if select else {}
    results = [result for result in results if result.run not in choices or choices[result.run]]
    rows = [
        replace(row, notes=[*row.notes, condition]) if condition else row
        for condition, (own, drawings) in conditions(results, summaries, metric).items()
        for experiment in gather(own, by, choices, merge_versions)
        for row in rows_of(experiment, metric, by, drawings, choices)
    ]
    return Table(marked(sorted(rows, key=lambda row: (row.task, row.line)), results, runs), by)

"""The results in a store, with the seeds of each experiment together."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..errors import check_choice
from ..store import Result, Summary
from .formats import FOR_PEOPLE, FOR_PROGRAMS
from .layout import Panel, panels
from .marks import marked
from .measures import BREAKDOWNS, METRICS, conditions
from .rows import Row, rows_of
from .seed_groups import choose_settings, gather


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
        """As "plain", "markdown", "latex", "csv" or "json"."""
        if check_choice("format", format, [*FOR_PEOPLE, *FOR_PROGRAMS]) in FOR_PROGRAMS:
            return FOR_PROGRAMS[format](self)
        return "\n\n".join(map(FOR_PEOPLE[format], self.panels())) or "No results match."


def tabulated(
    results: Sequence[Result],
    summaries: Sequence[Summary],
    metric: str = "accuracy",
    by: str | None = None,
    select: bool = False,
    merge_versions: bool = False,
) -> Table:
    """Of `results`. Their generations, and those generations' verifiers, are among `summaries`."""
    check_choice("metric", metric, METRICS)
    if results and by not in (None, *BREAKDOWNS):
        check_choice("--by", by, {*BREAKDOWNS, *(*result.settings for result in results)})
    # Among all runs, so that neither a filter nor the metric can change the winner.
    runs = [item for item in summaries if isinstance(item, Result) and not item.is_evaluation]
    choices = choose_settings(runs, by, merge_versions) if select else {}
    results = [result for result in results if result.run not in choices or choices[result.run]]
    rows = [
        replace(row, notes=[*row.notes, condition]) if condition else row
        for condition, (own, drawings) in conditions(results, summaries, metric).items()
        for seeds in gather(own, by, choices, merge_versions)
        for row in rows_of(seeds, metric, by, drawings, choices)
    ]
    return Table(marked(sorted(rows, key=lambda row: (row.task, row.line)), results, runs), by)

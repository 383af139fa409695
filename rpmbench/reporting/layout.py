"""Rows in the shape that papers use: a line for each model, and a column for each task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from .measures import METRICS, WHOLE
from .rows import MEAN, Row

LABELS = ("solver", "objective", "supervision", "preset", "data")
CONFIGURATIONS = ("center", "2x2", "3x3", "lr", "ud", "oic", "oig")
LEGEND = "Mean ± standard deviation (seeds), or one seed [95% binomial interval]."
PUBLISHED = "Published by others, and not measured here."


@dataclass(frozen=True)
class Panel:
    """A table of text. The first `labels` columns say what each line is."""

    caption: str
    headers: list[str]
    lines: list[list[str]]
    labels: int
    footnotes: list[str]

    def part(self, columns: Sequence[int]) -> tuple[list[str], list[list[str]]]:
        """The headers and lines for some columns of figures, without lines that have none there."""
        kept = [*range(self.labels), *columns]
        lines = (line for line in self.lines if any(line[at] for at in columns))
        return [self.headers[at] for at in kept], [[line[at] for at in kept] for line in lines]


def panels(rows: Sequence[Row], by: str | None) -> Iterator[Panel]:
    """Published figures have a panel of their own, so that no column holds both kinds."""
    if measured := [row for row in rows if row.source is None]:
        yield _panel(measured, by, f"{METRICS[measured[0].metric]}. {LEGEND}", "")
    if published := [row for row in rows if row.source]:
        yield _panel(published, by, f"{METRICS[published[0].metric]}. {PUBLISHED}", "P")


def _panel(rows: Sequence[Row], by: str | None, caption: str, prefix: str) -> Panel:
    cells: dict[tuple[str, ...], dict[tuple[str, str], str]] = {}
    daggers: dict[str, str] = {}  # for each remark on single figures
    for row in rows:
        remark = "; ".join(filter(None, [row.chosen, *row.caveats]))
        dagger = [daggers.setdefault(remark, f"†{len(daggers) + 1}")] if remark else []
        cells.setdefault(row.line, {})[row.task, row.group or ""] = " ".join([_cell(row), *dagger])
    lines = sorted(cells)
    columns = list(dict.fromkeys((row.task, row.group or "") for row in rows))
    arrival = {column: at for at, column in enumerate(columns)}
    columns.sort(
        key=lambda column: (
            _place(column[0]),
            column[1] == WHOLE,
            _size(column[1]),
            arrival[column],
        )
    )

    # A label that every line shares goes into the caption.
    shown = [at for at in range(len(LABELS)) if at < 2 or len({line[at] for line in lines}) > 1]
    shown = [at for at in shown if any(line[at] for line in lines)]
    shared = [
        f"{LABELS[at]} {lines[0][at]}" for at in range(2, 5) if at not in shown and not prefix
    ]
    caption += f" Throughout: {', '.join(shared)}." if shared else ""
    remarks = dict.fromkeys(line[-1] for line in lines if line[-1])
    marks = {remark: f"({prefix}{number})" for number, remark in enumerate(remarks, 1)}
    return Panel(
        caption,
        [
            *("published model" if prefix else LABELS[at] for at in shown),
            *(["note"] if marks else []),
            *(_header(*column, by) for column in columns),
        ],
        [
            [
                *(line[at] for at in shown),
                *([marks.get(line[-1], "")] if marks else []),
                *(cells[line].get(column, "") for column in columns),
            ]
            for line in lines
        ],
        len(shown) + bool(marks),
        [f"{mark} {remark}" for remark, mark in (*marks.items(), *daggers.items())],
    )


def _place(task: str) -> tuple[bool, str, int, str]:
    """By name, but with a dataset's configurations in the order that papers use."""
    dataset, _, part = task.rpartition("-")
    if part in CONFIGURATIONS and "→" not in task:
        return False, dataset, CONFIGURATIONS.index(part), task
    return task == MEAN, task, -1, task


def _header(task: str, group: str, by: str | None) -> str:
    return f"{task} {by}={group}" if by and "." in by and group else f"{task} {group}".strip()


def _size(group: str) -> float:
    return float(group) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", group) else 0


def _cell(row: Row) -> str:
    def figure(value: float) -> str:
        return f"{value:,.0f}" if row.metric == "time" else f"{100 * value:.1f}"

    if row.source:
        return f"{round(100 * row.value, 2)}"
    if row.deviation is not None:
        return f"{figure(row.value)} ± {figure(row.deviation)} ({row.seeds})"
    return figure(row.value) + (
        " [{}, {}]".format(*map(figure, row.interval)) if row.interval else ""
    )

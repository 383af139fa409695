"""Rows in the shape that papers use: a line for each model, and a column for each task."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..store.summaries import WHOLE
from .measures import METRICS
from .published import configurations
from .rows import MEAN, Row

LABELS = ("solver", "objective", "supervision", "preset", "data")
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
    columns = sorted(dict.fromkeys((row.task, row.group or "") for row in rows), key=_place)

    # A label that every line shares goes into the caption.
    shown = [at for at in range(len(LABELS)) if at < 2 or len({line[at] for line in lines}) > 1]
    shown = [at for at in shown if any(line[at] for line in lines)]
    shared = [
        f"{LABELS[at]} {lines[0][at]}" for at in range(2, 5) if at not in shown and not prefix
    ]
    caption += f" Throughout: {', '.join(shared)}." if shared else ""
    remarks = dict.fromkeys(line[-1] for line in lines if line[-1])
    marks = {remark: f"({prefix}{number})" for number, remark in enumerate(remarks, 1)}
    labels = ["published model" if prefix else LABELS[at] for at in shown] + ["note"] * bool(marks)

    def texts(line: tuple[str, ...]) -> list[str]:
        names = [line[at] for at in shown] + [marks.get(line[-1], "")] * bool(marks)
        return names + [cells[line].get(column, "") for column in columns]

    headers = labels + [_header(*column, by) for column in columns]
    footnotes = [f"{mark} {remark}" for remark, mark in (*marks.items(), *daggers.items())]
    return Panel(caption, headers, list(map(texts, lines)), len(labels), footnotes)


def _place(column: tuple[str, str]) -> tuple[object, ...]:
    """By name, with configurations in the order that papers use, and a setting's values by size."""
    task, group = column
    size = float(group) if re.fullmatch(r"-?\d+(\.\d+)?(e[-+]?\d+)?", group) else 0
    dataset, _, part = task.rpartition("-")
    if part in configurations() and "→" not in task:
        return False, dataset, configurations().index(part), group == WHOLE, size
    return task == MEAN, task, -1, group == WHOLE, size


def _header(task: str, group: str, by: str | None) -> str:
    return f"{task} {by}={group}" if by and "." in by and group else f"{task} {group}".strip()


def _cell(row: Row) -> str:
    def figure(value: float) -> str:
        return f"{value:,.0f}" if row.metric == "time" else f"{100 * value:.1f}"

    if row.source:
        return f"{round(100 * row.value, 2)}"
    if row.deviation is not None:
        return f"{figure(row.value)} ± {figure(row.deviation)} ({row.seeds})"
    interval = " [{}, {}]".format(*map(figure, row.interval)) if row.interval else ""
    return figure(row.value) + interval

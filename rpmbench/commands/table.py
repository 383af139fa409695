"""`rpmbench table`: one row for each experiment and task, with its seeds together."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, stdev
from typing import Any

from tabulate import tabulate

from ..errors import UserError, unknown
from ..identity import digest
from ..interfaces import PathLike
from ..result import Result
from ..settings import spell
from ..store import DEFAULT, Store

FORMATS = ("plain", "markdown", "json")


@dataclass(frozen=True)
class Row:
    solver: str
    objective: str
    task: str  # "A → B" for a run on A that was scored on B
    data: str  # what was scored: "generated" or "files"
    train_data: str
    preset: str
    supervision: str
    split: str
    seeds: int
    n: int
    accuracy: float  # the mean over seeds
    deviation: float | None  # their sample standard deviation
    val_accuracy: float | None
    notes: list[str]  # all that sets the row apart
    ids: list[str]


class Table(list[Row]):
    """Rows that print as a table."""

    def __repr__(self) -> str:
        return self.render()

    def render(self, format: str = "plain") -> str:
        if format not in FORMATS:
            raise unknown("format", format, FORMATS)
        if format == "json":
            return json.dumps([asdict(row) for row in self], indent=2)
        if not self:
            return "There are no results yet."
        escape = _escape_markdown if format == "markdown" else str
        remarks = dict.fromkeys("; ".join(row.notes) for row in self if row.notes)
        marks = {remark: f"({number})" for number, remark in enumerate(remarks, 1)}
        cells = [_cells(row, marks.get("; ".join(row.notes), "")) for row in self]
        *headers, last = cells[0]
        text = tabulate(
            [map(escape, row.values()) for row in cells],
            headers=[*headers, last if all(row.split == "test" for row in self) else "scored %"],
            tablefmt="pipe" if format == "markdown" else "simple",
            colalign=["left"] * 5 + ["right"] * 4,
            disable_numparse=True,
        )
        notes = [f"{mark} {escape(remark)}" for remark, mark in marks.items()]
        between = "\n\n" if format == "markdown" else "\n"
        return f"{text}\n\n{between.join(notes)}".rstrip()


def table(*, store: PathLike = DEFAULT) -> Table:
    """Every result in the store. Only seeds are averaged, never settings, data or code."""
    results = Store(store)
    if not results.path.is_dir():
        raise UserError(f"There is no store at {results.path}. Start one with `rpmbench run`.")
    experiments: dict[object, list[Result]] = defaultdict(list)
    for result in results.results():
        experiments[_labels(result), *_hashes(result)].append(result)

    # A hash is shown only where it differs between rows that would otherwise look the same.
    twins = {(_labels(one), *pair) for one, *_ in experiments.values() for pair in _hashes(one)}
    variants = Counter((labels, kind) for labels, kind, _ in twins)
    rows = []
    for seeds in experiments.values():
        labels = _labels(seeds[0])
        tags = [f"{kind} {tag}" for kind, tag in _hashes(seeds[0]) if variants[labels, kind] > 1]
        rows.append(_row(seeds, tags))
    return Table(sorted(rows, key=lambda row: (row.task, row.solver, row.objective, row.notes)))


def _task(result: Result) -> str:
    return f"{result.train_task} → {result.task}" if result.is_evaluation else result.task


def _notes(result: Result) -> list[str]:
    trained, scored = _spelt(result.changed), _spelt(result.task_changed)
    remarks = {
        f"trained with {trained}" if result.is_evaluation else trained: bool(trained),
        f"scored with {scored}": bool(scored) and result.is_evaluation,
        f"{result.recipe} recipe": result.recipe != "own",
        f"split {result.split}": result.split != "test",
        "trained on files that rpmbench exported, not official ones": result.train_exported,
        "scored on exported files, not official ones": result.exported and result.is_evaluation,
    }
    return [remark for remark, holds in remarks.items() if holds]


def _spelt(settings: dict[str, Any]) -> str:
    return " ".join(f"{key}={spell(value)}" for key, value in sorted(settings.items()))


def _labels(result: Result) -> tuple[str, ...]:
    names = (result.solver, result.objective, _task(result), result.train_data, result.data)
    return (*names, result.preset, *_notes(result))


def _hashes(result: Result) -> list[tuple[str, str]]:
    return [
        ("code", result.code),
        ("settings", digest(result.settings)[:8]),
        ("trained on", result.train_fingerprint[:8]),
        ("scored on", result.fingerprint[:8]),
    ]


def _row(results: Sequence[Result], tags: list[str]) -> Row:
    latest = {one.seed: one for one in sorted(results, key=lambda one: one.finished)}
    seeds = [latest[seed] for seed in sorted(latest)]
    first, accuracies = seeds[0], [one.accuracy for one in seeds]
    return Row(
        solver=first.solver,
        objective=first.objective,
        task=_task(first),
        data=first.data,
        train_data=first.train_data,
        preset=first.preset,
        supervision=first.supervision,
        split=first.split,
        seeds=len(seeds),
        n=min(one.n for one in seeds),
        accuracy=fmean(accuracies),
        deviation=stdev(accuracies) if len(seeds) > 1 else None,
        val_accuracy=None if first.is_evaluation else fmean(one.val_accuracy for one in seeds),
        notes=_notes(first) + tags,
        ids=[one.id for one in seeds],
    )


def _cells(row: Row, mark: str) -> dict[str, Any]:
    spread = "" if row.deviation is None else f" ± {100 * row.deviation:.1f}"
    return {
        "solver": row.solver,
        "objective": row.objective,
        "task": row.task,
        "data": row.data if row.data == row.train_data else f"{row.train_data} → {row.data}",
        "preset": f"{row.preset} {mark}".rstrip(),
        "seeds": str(row.seeds),
        "n": f"{row.n:,}",
        "val %": "" if row.val_accuracy is None else f"{100 * row.val_accuracy:.1f}",
        "test %": f"{100 * row.accuracy:.1f}{spread}",
    }


def _escape_markdown(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&~$])", r"\\\1", " ".join(text.split()))

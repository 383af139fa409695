"""Caveats on a figure that show only beside the store's other runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ..store import Result
from .rows import Row
from .seed_groups import superseded


def marked(rows: Sequence[Row], results: Sequence[Result], runs: Sequence[Result]) -> list[Row]:
    """`rows` are of `results`, which are among `runs` or are evaluations of them."""
    by_id = {run.id: run for run in runs}
    trainings = {result.id: by_id.get(result.run, result) for result in results}
    precisions = [
        " and ".join(sorted({name for id in row.ids for name in trainings[id].trained_in}))
        for row in rows
    ]
    usual = max((counts := Counter(filter(None, precisions))), key=counts.__getitem__, default="")
    outdated = superseded(runs)

    def marks(row: Row, precision: str) -> list[str]:
        is_mixed, is_noted = " and " in precision, trainings[row.ids[0]].precision != "auto"
        remarks = {
            f"trained in a mix of {precision}": is_mixed,
            f"trained in {precision}, and others in {usual}": (
                precision not in ("", usual) and not (is_mixed or is_noted)
            ),
            "of a run that was since trained again": any(
                trainings[id].run in outdated for id in row.ids
            ),
        }
        return [remark for remark, holds in remarks.items() if holds]

    return [
        replace(row, caveats=[*row.caveats, *marks(row, precision)])
        for row, precision in zip(rows, precisions, strict=True)
    ]

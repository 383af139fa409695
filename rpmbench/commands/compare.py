"""`rpmbench compare`: the difference between two results, puzzle by puzzle."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from tabulate import tabulate

from ..api.plugin import SPLITS, PathLike
from ..errors import UserError
from ..reporting.seed_groups import full_names
from ..reporting.text import printable
from ..settings import assignments
from ..store.breakdown import groups
from ..store.store import DEFAULT, Store
from ..store.summaries import Result


@dataclass(frozen=True)
class Difference:
    puzzles: str  # "all", or a rule
    n: int
    a: float
    b: float
    difference: float  # a - b
    interval: tuple[float, float]

    @property
    def clear(self) -> bool:
        return not self.interval[0] <= 0 <= self.interval[1]

    def cells(self) -> list[str]:
        gap, low, high = (f"{100 * share:+.1f}" for share in (self.difference, *self.interval))
        shares = (f"{100 * share:.1f}" for share in (self.a, self.b))
        return [printable(self.puzzles), f"{self.n:,}", *shares, gap, f"[{low}, {high}]"]


@dataclass(frozen=True)
class Comparison:
    a: str
    b: str
    about: tuple[str, str]
    overall: Difference
    only_a: int  # puzzles on which A did better
    only_b: int
    rules: list[Difference]  # the widest first. Their intervals hold at 95% all together.

    def __str__(self) -> str:
        clear = [rule for rule in self.rules if rule.clear]
        table = [row.cells() for row in (self.overall, *clear)]
        headers = ["puzzles", "n", "A %", "B %", "A - B", "95% interval"]
        return "\n".join(
            [
                f"A: {self.a}  {printable(self.about[0])}",
                f"B: {self.b}  {printable(self.about[1])}\n",
                tabulate(table, headers, disable_numparse=True),
                f"\nA did better on {self.only_a:,} puzzles, and B on {self.only_b:,}.",
                f"They clearly differ on {len(clear)} of {len(self.rules)} rules, "
                "allowing for that many tests.",
                "The intervals cover the choice of puzzles, not that of the training seed.",
            ]
        )


def compare(a: str | Result, b: str | Result, *, store: PathLike = DEFAULT) -> Comparison:
    """Two runs or evaluations that were scored on the same puzzles."""
    results = Store(store)
    result_a, result_b = (
        results.find(result if isinstance(result, str) else result.id) for result in (a, b)
    )
    if (result_a.fingerprint, result_a.split) != (result_b.fingerprint, result_b.split):
        raise UserError(
            f"{result_a.id} ({_scored(result_a)}) and {result_b.id} ({_scored(result_b)}) "
            "were not scored on the same puzzles. "
            "Use `rpmbench eval` to score one on the other's."
        )
    # Each leaves out the puzzles that its run trained on, so the two may not have all.
    ours, theirs = (_puzzles(results, result) for result in (result_a, result_b))
    _, here, there = np.intersect1d(ours["key"], theirs["key"], return_indices=True)
    if not len(here):
        raise UserError(f"{result_a.id} and {result_b.id} have no scored puzzle in common.")
    ours = ours.isel(puzzle=here)
    left = ours["correct"].values.astype(float)
    right = theirs["correct"].values[there].astype(float)
    masks = groups(ours)["rule"]
    rules = [_difference(name, left[mask], right[mask], len(masks)) for name, mask in masks.items()]
    names = full_names([result_a, result_b])
    first, second = (
        _about(result, names.get(result.id, result.task)) for result in (result_a, result_b)
    )
    return Comparison(
        result_a.id,
        result_b.id,
        (first, second),
        _difference("all", left, right, 1),
        int((left > right).sum()),
        int((left < right).sum()),
        sorted(rules, key=lambda rule: -abs(rule.difference)),
    )


def _about(result: Result, name: str) -> str:
    precision = [f"trained in {' and '.join(result.trained_in)}"] if result.trained_in else []
    left_out = [f"without {result.left_out:,} puzzles that it had trained on"] * bool(
        result.left_out
    )
    return "; ".join([name, f"seed {result.seed}", *precision, *left_out, *result.warnings])


def _puzzles(results: Store, result: Result) -> xr.Dataset:
    splits = []
    for split in results.groups(result.id):
        if split == result.split or (result.split == "all" and split in SPLITS):
            own = results.load(result.id, split, ["correct", "rules", "configuration", "number"])
            names = zip(own["configuration"].values, own["number"].values, strict=True)
            splits.append(
                own.assign(key=("puzzle", [f"{split} {kind} {at}" for kind, at in names]))
            )
    return xr.concat(splits, "puzzle")


def _difference(name: str, a: NDArray[Any], b: NDArray[Any], tests: int) -> Difference:
    """Agresti and Min's paired interval, which stays honest when the two seldom disagree."""
    gaps, count = a - b, len(a) + 2  # half a puzzle is added to each of the four outcomes
    mean = gaps.sum() / count
    error = sqrt(((gaps**2).sum() + 1) / count - mean**2) / sqrt(count)
    reach = NormalDist().inv_cdf(1 - 0.025 / tests) * error
    interval = (max(-1.0, float(mean - reach)), min(1.0, float(mean + reach)))
    return Difference(name, len(a), float(a.mean()), float(b.mean()), float(gaps.mean()), interval)


def _scored(result: Result) -> str:
    changes = assignments(result.task_changed)
    return ", ".join([result.task, result.path or result.data, f"split {result.split}", *changes])

"""The difference between two results, puzzle by puzzle."""

from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from tabulate import tabulate

from ..api.plugin import SPLITS
from ..errors import UserError
from ..settings import assignments
from ..store import Store
from ..store.records import subsets
from ..store.summaries import WHOLE, Result
from .seed_groups import full_names
from .text import printable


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


def compare_results(store: Store, a: Result, b: Result) -> Comparison:
    if (a.fingerprint, a.split) != (b.fingerprint, b.split):
        raise UserError(
            f"{a.id} ({_scored(a)}) and {b.id} ({_scored(b)}) were not scored on the same "
            "puzzles. Use `rpmbench eval` to score one on the other's."
        )
    # Each leaves out the puzzles that its run trained on, so the two may not have all.
    ours, theirs = _puzzles(store, a), _puzzles(store, b)
    _, here, there = np.intersect1d(ours["key"], theirs["key"], return_indices=True)
    if not len(here):
        raise UserError(f"{a.id} and {b.id} have no scored puzzle in common.")
    ours = ours.isel(puzzle=here)
    left = ours["correct"].values.astype(float)
    right = theirs["correct"].values[there].astype(float)
    masks = subsets(ours)["rule"]
    rules = [_difference(name, left[mask], right[mask], len(masks)) for name, mask in masks.items()]
    names = full_names([a, b])
    return Comparison(
        a.id,
        b.id,
        (_about(a, names), _about(b, names)),
        _difference(WHOLE, left, right, 1),
        int((left > right).sum()),
        int((left < right).sum()),
        sorted(rules, key=lambda rule: -abs(rule.difference)),
    )


def _about(result: Result, names: dict[str, str]) -> str:
    facts = [
        names.get(result.id, result.task),
        f"seed {result.seed}",
        f"trained in {' and '.join(result.trained_in)}" if result.trained_in else "",
        f"without {result.left_out:,} puzzles that it had trained on" if result.left_out else "",
    ]
    return "; ".join([*filter(None, facts), *result.warnings])


def _puzzles(store: Store, result: Result) -> xr.Dataset:
    splits = []
    for split in store.groups(result.id):
        if split == result.split or (result.split == "all" and split in SPLITS):
            own = store.load(result.id, split, ["correct", "rules", "configuration", "number"])
            names = zip(own["configuration"].values, own["number"].values, strict=True)
            own["key"] = "puzzle", [f"{split} {kind} {number}" for kind, number in names]
            splits.append(own)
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

"""`rpmbench data audit`: the ways in which a dataset lets a solver score without reasoning."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tabulate import tabulate

from ..api.limits import MOST_LISTED
from ..api.plugin import PathLike
from ..data import Puzzles, Splits, blind_vote, hash_images, open_splits
from ..discovery.registry import registry
from ..errors import check_range
from ..reporting.measures import wilson
from ..settings import override
from ..training import credit, watched_batches

PIXELS = 80
GENERATED = 10_000  # puzzles of each generated split that are looked at, unless `count` says
SAMPLED = "Counts are among the puzzles looked at, which are not all. --count looks at more."

Keys = NDArray[np.int64]


@dataclass(frozen=True)
class SplitAudit:
    n: int  # the puzzles that were looked at
    blind_accuracy: float  # of a vote among the options, which never sees the context
    blind_interval: tuple[float, float]  # 95% binomial
    answers: list[int]  # how often each place holds the answer
    balance: float  # the chance of so uneven a count, if places were drawn fairly
    duplicate_options: int  # puzzles with two options of the same pixels
    duplicate_answers: int  # of those, where one of the two is the answer
    repeated_contexts: int  # puzzles whose context came earlier in the split


Survey = dict[str, tuple[SplitAudit, Keys]]


@dataclass(frozen=True)
class Audit:
    data: str
    splits: dict[str, SplitAudit]
    shared: dict[str, int]  # "A and B": the puzzles of B whose context is also in A
    other: str | None  # the second dataset
    sampled: bool  # whether any puzzle was not looked at, so that there may be more of each fault

    def __str__(self) -> str:
        facts = {
            "puzzles looked at": "{0.n:,}",
            "blind vote (chance is 12.5%)": "{0.blind_accuracy:.1%}",
            "its 95% interval": "{0.blind_interval[0]:.1%} to {0.blind_interval[1]:.1%}",
            "answer places are fair: p": "{0.balance:.2g}",
            "puzzles with two equal options": "{0.duplicate_options:,}",
            "with a second copy of the answer": "{0.duplicate_answers:,}",
            "contexts repeated in the split": "{0.repeated_contexts:,}",
        }
        lines = [[name, *map(form.format, self.splits.values())] for name, form in facts.items()]
        shared = [[pair, f"{count:,}"] for pair, count in self.shared.items()]
        parts = [
            self.data + (f"\nThe other is {self.other}" if self.other else ""),
            tabulate(lines, ["", *self.splits], disable_numparse=True),
            tabulate(shared, ["contexts shared by", "puzzles"], disable_numparse=True),
            SAMPLED if self.sampled else "",
            "The vote is untrained. `run --solver blind` may find more.",
        ]
        return "\n\n".join(filter(None, parts))


def data_audit(
    *,
    task: str,
    data: PathLike | None = None,
    other_task: str | None = None,
    other_data: PathLike | None = None,
    count: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> Audit:
    """Look at up to `count` puzzles of each split: by default all files, or 10,000 generated ones.

    `other_task` and `other_data` name a second dataset, whose contexts are compared with these.
    """
    if count is not None:
        check_range("--count", count, 1, MOST_LISTED)
    dataset = _open(task, data, set or {})
    other = _open(other_task or task, other_data, {}) if other_task or other_data else None
    ours, theirs = _survey(dataset, count), _survey(other, count) if other else {}
    shared = {
        f"{first} and {second}": int(np.isin(ours[second][1], ours[first][1]).sum())
        for first, second in combinations(ours, 2)
    }
    for name, (_, known) in theirs.items():
        for split, (_, keys) in ours.items():
            shared[f"the other's {name} and {split}"] = int(np.isin(keys, known).sum())
    splits = {split: audit for split, (audit, _) in ours.items()}
    sampled = _left_any(dataset, ours) or bool(other and _left_any(other, theirs))
    about = f"{other_task or task}: {other.describe()}" if other else None
    return Audit(f"{task}: {dataset.describe()}", splits, shared, about, sampled)


def _open(task: str, data: PathLike | None, changes: Mapping[str, Any]) -> Splits:
    plugin = registry().tasks.find(task)
    defaults = plugin.settings if data is None else plugin.settings.whole()
    return open_splits(plugin, override({"task": defaults}, changes)["task"], data, PIXELS)


def _survey(dataset: Splits, count: int | None) -> Survey:
    most = count or (GENERATED if dataset.source == "generated" else None)
    return {name: _look(puzzles, most or len(puzzles)) for name, puzzles in dataset.items()}


def _left_any(dataset: Splits, survey: Survey) -> bool:
    return any(survey[name][0].n < len(puzzles) for name, puzzles in dataset.items())


def _look(puzzles: Puzzles, count: int) -> tuple[SplitAudit, Keys]:
    parts = []
    for batch in watched_batches("audit", puzzles, puzzles.sample(count), torch.device("cpu")):
        options = hash_images(batch.images[:, 8:].flatten(0, 1)).view(-1, 8)
        copies = (options[:, :, None] == options[:, None]).sum(2)
        twinned = copies.gather(1, batch.answer[:, None])[:, 0] > 1
        vote = credit(blind_vote(batch.images[:, 8:]), batch.answer)
        parts.append((vote, batch.answer, (copies > 1).any(1), twinned, batch.context_keys()))
    vote, answer, doubled, twinned, keys = map(torch.cat, zip(*parts, strict=True))
    places = answer.bincount(minlength=8)
    chi_square = ((places - len(answer) / 8) ** 2 / (len(answer) / 8)).sum().double()
    audit = SplitAudit(
        n=len(answer),
        blind_accuracy=float(vote.mean()),
        blind_interval=wilson(float(vote.mean()), len(vote)),
        answers=places.tolist(),
        balance=float(torch.special.gammaincc(chi_square.new_tensor(7 / 2), chi_square / 2)),
        duplicate_options=int(doubled.sum()),
        duplicate_answers=int(twinned.sum()),
        repeated_contexts=len(keys) - len(keys.unique()),
    )
    return audit, keys.numpy()

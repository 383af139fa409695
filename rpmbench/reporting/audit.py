"""The ways in which a dataset lets a solver score without reasoning."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import torch
from numpy.typing import NDArray
from tabulate import tabulate

from ..data import Puzzles, Splits, blind_vote, hash_images
from ..training.scoring import credit, watched_batches
from .measures import wilson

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


def audit(splits: Splits, other: Splits | None, names: tuple[str, str], count: int | None) -> Audit:
    """`names` are those of the two datasets' tasks."""
    ours, theirs = _survey(splits, count), _survey(other, count) if other else {}
    shared = {
        f"{first} and {second}": int(np.isin(ours[second][1], ours[first][1]).sum())
        for first, second in combinations(ours, 2)
    }
    for name, (_, known) in theirs.items():
        for split, (_, keys) in ours.items():
            shared[f"the other's {name} and {split}"] = int(np.isin(keys, known).sum())
    audits = {split: found for split, (found, _) in ours.items()}
    sampled = _left_any(splits, ours) or bool(other and _left_any(other, theirs))
    about = f"{names[1]}: {other.describe()}" if other else None
    return Audit(f"{names[0]}: {splits.describe()}", audits, shared, about, sampled)


def _survey(splits: Splits, count: int | None) -> Survey:
    most = count or (GENERATED if splits.source == "generated" else None)
    return {name: _audit_split(puzzles, most or len(puzzles)) for name, puzzles in splits.items()}


def _left_any(splits: Splits, survey: Survey) -> bool:
    return any(survey[name][0].n < len(puzzles) for name, puzzles in splits.items())


def _audit_split(puzzles: Puzzles, count: int) -> tuple[SplitAudit, Keys]:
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
    return SplitAudit(
        n=len(answer),
        blind_accuracy=float(vote.mean()),
        blind_interval=wilson(float(vote.mean()), len(vote)),
        answers=places.tolist(),
        balance=float(torch.special.gammaincc(chi_square.new_tensor(7 / 2), chi_square / 2)),
        duplicate_options=int(doubled.sum()),
        duplicate_answers=int(twinned.sum()),
        repeated_contexts=len(keys) - len(keys.unique()),
    ), keys.numpy()

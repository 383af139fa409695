"""Scoring puzzles, always in fp32, so that every device gives the same result."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .. import ranks
from ..data import Batch, Index, Puzzles
from ..devices import full_precision
from ..errors import DivergedError
from ..progress import bar
from .learner import Learner

VALIDATION_PUZZLES = 1_000  # the fixed subset on which the weights are chosen
TAKEN_AT_ONCE = 2_048
SCORED_AT_ONCE = 64

Columns = dict[str, NDArray[Any]]  # each with one row for each puzzle


def credit(scores: Tensor, answer: Tensor) -> Tensor:
    """1 if the answer has the highest score, 1/k if it shares that with k - 1 others, else 0."""
    highest = scores == scores.amax(1, keepdim=True)
    return highest.gather(1, answer[:, None])[:, 0] / highest.sum(1)


def batches(puzzles: Puzzles, index: Index, device: torch.device) -> Iterator[Batch]:
    """This rank's share of them."""
    index = np.array_split(index, ranks.size())[ranks.rank()]
    at_once = max(SCORED_AT_ONCE, TAKEN_AT_ONCE * 80**2 // puzzles.pixels**2)
    for start in range(0, len(index), at_once):
        yield from puzzles.take(index[start : start + at_once], device).split(SCORED_AT_ONCE)


def watched_batches(
    title: str, puzzles: Puzzles, index: Index, device: torch.device
) -> Iterator[Batch]:
    done = 0
    with bar(title) as progress:
        for batch in batches(puzzles, index, device):
            yield batch
            done += len(batch)
            progress.update(min(1, done * ranks.size() / len(index)))


def validation_subset(puzzles: Puzzles, device: torch.device) -> list[Batch]:
    return list(batches(puzzles, puzzles.sample(VALIDATION_PUZZLES), device))


def score_split(learner: Learner, puzzles: Puzzles, device: torch.device) -> Columns:
    return score(learner, watched_batches("score", puzzles, np.arange(len(puzzles)), device))


def score(learner: Learner, batches: Iterable[Batch]) -> Columns:
    """Each puzzle's scores, credit, labels, context key and the objectives' metrics."""
    was_training = learner.training
    learner.eval()
    parts = []
    with torch.no_grad(), full_precision():
        for batch in batches:
            scores, metrics = learner.assess(batch[:])  # a view, so the floats are not kept
            parts.append(
                {
                    "scores": scores.float(),
                    "correct": credit(scores, batch.answer),
                    "answer": batch.answer,
                    "rules": batch.rules,
                    "configuration": batch.configuration,
                    "number": batch.number,
                    "context": batch.context_keys(),
                    **metrics,
                }
            )
    learner.train(was_training)
    own = {
        name: torch.cat([part[name] for part in parts]).cpu().numpy()
        for name in next(iter(parts), ())
    }
    shares = [share for share in ranks.collect(own) if share]
    columns = {name: np.concatenate([share[name] for share in shares]) for name in shares[0]}
    if not np.isfinite(columns["scores"]).all():
        raise DivergedError("The solver's scores are NaN or infinite")
    return columns

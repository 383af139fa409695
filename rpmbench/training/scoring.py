"""Scoring puzzles, always in fp32, so that every device gives the same result."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..data import Batch, Index, Puzzles
from ..devices import full_precision
from ..errors import DivergedError, UserError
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
    for start in range(0, len(index), TAKEN_AT_ONCE):
        taken = puzzles.take(index[start : start + TAKEN_AT_ONCE], device)
        yield from taken.split(SCORED_AT_ONCE)


def validation_subset(puzzles: Puzzles, device: torch.device) -> list[Batch]:
    reach = min(len(puzzles), puzzles.span)
    index = np.random.default_rng(0).permutation(reach)[:VALIDATION_PUZZLES]
    return list(batches(puzzles, np.sort(index), device))


def score_split(learner: Learner, puzzles: Puzzles, device: torch.device) -> Columns:
    def watched() -> Iterator[Batch]:
        done = 0
        with bar("score") as progress:
            for batch in batches(puzzles, np.arange(len(puzzles)), device):
                yield batch
                done += len(batch)
                progress.update(done / len(puzzles))

    return score(learner, watched())


def score(learner: Learner, batches: Iterable[Batch]) -> Columns:
    """Each puzzle's scores, credit, labels, context key and the objectives' metrics."""
    was_training = learner.training
    learner.eval()
    parts = []
    with torch.no_grad(), full_precision():
        for batch in batches:
            scores, metrics = learner.assess(batch[:])  # a view, so the floats are not kept
            if scores.shape != (len(batch), 8):
                raise UserError(
                    f"The solver's scores have shape {tuple(scores.shape)}, not (B, 8)."
                )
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
    columns = {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}
    if not np.isfinite(columns["scores"]).all():
        raise DivergedError("The solver's scores are NaN or infinite")
    return columns

"""Scoring puzzles, always in fp32, so that every device gives the same result."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..console import bar
from ..data import Batch, Index, Puzzles
from ..errors import DivergedError
from ..runtime import distributed
from ..runtime.devices import full_precision, workload
from ..runtime.seeding import seeded
from .trainable import ModelWithObjectives

VALIDATION_PUZZLES = 1_000  # the fixed subset on which the weights are chosen
SCORED_AT_ONCE = 64
GATHERED_AT_ONCE = 8  # batches, between waits for the device

Columns = dict[str, NDArray[Any]]  # each with one row for each puzzle


def credit(scores: Tensor, answer: Tensor) -> Tensor:
    """1 if the answer has the highest score, 1/k if it shares that with k - 1 others, else 0.

    So a puzzle with a score that is NaN gets 0.
    """
    highest = scores == scores.amax(1, keepdim=True)
    return highest.gather(1, answer[:, None])[:, 0] / highest.sum(1).clamp(min=1)


def batches(puzzles: Puzzles, index: Index, device: torch.device) -> Iterator[Batch]:
    """This rank's share of them."""
    index = np.array_split(index, distributed.world_size())[distributed.rank()]
    at_once = SCORED_AT_ONCE * max(1, workload(device) // (SCORED_AT_ONCE * 16 * puzzles.pixels**2))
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
            progress.update(min(1, done * distributed.world_size() / len(index)))


def validation_subset(puzzles: Puzzles, device: torch.device) -> list[Batch]:
    return list(batches(puzzles, puzzles.sample(VALIDATION_PUZZLES), device))


def unseen(puzzles: Puzzles, index: Index, trained_on: Tensor, device: torch.device) -> Index:
    """Those of `index` whose context keys are not in `trained_on`, for a single process."""
    keys = [batch.context_keys() for batch in batches(puzzles, index, device)]
    return index[_unseen(torch.cat(keys).cpu().numpy(), trained_on)] if keys else index


def score_split(
    trainable: ModelWithObjectives, puzzles: Puzzles, trained_on: Tensor, device: torch.device
) -> Columns:
    index = np.arange(len(puzzles))
    return score(trainable, watched_batches("score", puzzles, index, device), trained_on)


def score(trainable: ModelWithObjectives, batches: Iterable[Batch], trained_on: Tensor) -> Columns:
    """Each puzzle's place, scores, credit, labels, context key and the objectives' metrics.

    Puzzles whose context keys are in `trained_on` are left out.
    """
    was_training = trainable.training
    trainable.eval()
    with torch.no_grad(), full_precision():
        own = _gathered(_assess(trainable, batch, seed) for seed, batch in enumerate(batches))
    trainable.train(was_training)
    shares = [share for share in distributed.all_gather(own) if share]
    columns = {name: np.concatenate([share[name] for share in shares]) for name in shares[0]}
    if np.isnan(columns["scores"]).any(1).all():
        raise DivergedError("The solver's scores are NaN for every puzzle")
    kept = _unseen(columns["context"], trained_on)
    return {"puzzle": kept, **{name: values[kept] for name, values in columns.items()}}


def _unseen(keys: NDArray[np.int64], trained_on: Tensor) -> Index:
    return np.flatnonzero(~np.isin(keys, trained_on.numpy()))


def _assess(trainable: ModelWithObjectives, batch: Batch, seed: int) -> dict[str, Tensor]:
    with seeded(batch.images.device, seed):  # a solver may draw random numbers as it scores
        scores, metrics = trainable.assess(batch[:])  # a view, so the floats are not kept
    return {
        "scores": scores.float(),
        "correct": credit(scores, batch.answer),
        "answer": batch.answer,
        "rules": batch.rules,
        "configuration": batch.configuration,
        "number": batch.number,
        "context": batch.context_keys(),
        **metrics,
    }


def _gathered(parts: Iterable[dict[str, Tensor]]) -> Columns:
    """Into one buffer for each column: many small tensors would keep freed memory from reuse."""
    buffers: dict[str, bytearray] = defaultdict(bytearray)
    latest: Columns = {}
    count = 0
    for some in batched(parts, GATHERED_AT_ONCE, strict=False):
        latest = {name: torch.cat([part[name] for part in some]).cpu().numpy() for name in some[0]}
        count += len(latest["answer"])
        for name, values in latest.items():
            buffers[name] += values.tobytes()
    return {
        name: np.frombuffer(buffers[name], values.dtype).reshape(count, *values.shape[1:])
        for name, values in latest.items()
    }

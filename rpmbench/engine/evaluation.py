"""From weights and puzzles to the figures of a `Result`, in one way for every command."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from ..api.plugin import Split, Task
from ..console import say
from ..data import Splits
from ..errors import UserError
from ..store import records
from ..training import ModelWithObjectives, score_split
from .probe import depends_on_batch

NAMED = 5  # the most puzzles that a message lists
COMPARED = 8  # puzzles, to see whether their scores depend on each other


def evaluate(
    trainable: ModelWithObjectives,
    task: Task,
    dataset: Splits,
    splits: Sequence[Split],
    trained_on: Tensor,
    device: torch.device,
) -> tuple[dict[str, Any], dict[str, xr.Dataset]]:
    """The fields that say what was scored and how well, and a group for each split.

    Puzzles whose context keys are in `trained_on` are left out.
    """
    groups: dict[str, xr.Dataset] = {}
    for split in splits:
        columns = score_split(trainable, dataset[split], trained_on, device)
        if len(columns["puzzle"]):
            groups[split] = records.scored(columns, task.info)
    total = sum(len(dataset[split]) for split in splits)
    if not groups:
        raise all_trained_on(total, " and ".join(splits))
    figures = records.summary(list(groups.values()))
    if left_out := total - figures["n"]:
        say(
            f"The run trained on {left_out:,} of these {total:,} puzzles ({', '.join(splits)}). "
            "Those are left out."
        )
    puzzles = dataset[splits[0]]
    some = puzzles.take(np.arange(min(len(puzzles), COMPARED)), device)
    fields = {
        "task": task.name,
        "data": dataset.source,
        "path": dataset.path,
        "exported": dataset.exported,
        "fingerprint": dataset.fingerprint(*splits),
        "left_out": left_out,
        "unscored": sum(_name_unscored(split, group) for split, group in groups.items()),
        "batch_dependent": depends_on_batch(trainable.model, some.images),
    }
    return fields | figures, groups


def all_trained_on(count: int, split: str) -> UserError:
    return UserError(
        f"The run trained on all {count:,} of these puzzles ({split}), so they cannot measure it. "
        "Give it puzzles that are not among its training puzzles."
    )


def _name_unscored(split: str, group: xr.Dataset) -> int:
    failed = np.flatnonzero(np.isnan(group["scores"].values).any(1))
    if len(failed):
        labels = (
            group[name].values[failed[:NAMED]] for name in ("puzzle", "configuration", "number")
        )
        names = ", ".join("{} ({} number {})".format(*label) for label in zip(*labels, strict=True))
        more = f" and {len(failed) - NAMED:,} more" if len(failed) > NAMED else ""
        say(f"The scores are NaN for {split} puzzle {names}{more}. Each counts as wrong.")
    return len(failed)

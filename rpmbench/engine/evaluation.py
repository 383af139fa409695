"""From weights and puzzles to the figures of a `Result`, in one way for every command."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from ..api.plugin import SPLITS, Split, Task
from ..console import say
from ..data import Splits, open_splits
from ..errors import UserError, listed
from ..filesystem import PathLike
from ..hashing import digest
from ..runtime.allocator import keeping_freed_memory
from ..settings import difference, override
from ..store import Groups, Result, records
from ..training import ModelWithObjectives
from ..training.scoring import score_split
from .probe import depends_on_batch
from .stored_run import StoredRun

COMPARED = 8  # puzzles, to see whether their scores depend on each other


def evaluate(
    trainable: ModelWithObjectives,
    task: Task,
    splits: Splits,
    names: Sequence[Split],
    trained_on: Tensor,
    device: torch.device,
) -> tuple[dict[str, Any], dict[str, xr.Dataset]]:
    """The fields that say what was scored and how well, and a group for each split.

    Puzzles whose context keys are in `trained_on` are left out.
    """
    groups: dict[str, xr.Dataset] = {}
    for split in names:
        columns = score_split(trainable, splits[split], trained_on, device)
        if len(columns["puzzle"]):
            groups[split] = records.scored(columns, task.info)
    total = sum(len(splits[split]) for split in names)
    if not groups:
        raise all_trained_on(total, " and ".join(names))
    figures = records.summary(list(groups.values()))
    if left_out := total - figures["n"]:
        say(
            f"The run trained on {left_out:,} of these {total:,} puzzles ({', '.join(names)}). "
            "Those are left out."
        )
    puzzles = splits[names[0]]
    some = puzzles.take(np.arange(min(len(puzzles), COMPARED)), device)
    fields = {
        "task": task.name,
        "data": splits.source,
        "path": splits.path,
        "exported": splits.exported,
        "fingerprint": splits.fingerprint(*names),
        "left_out": left_out,
        "unscored": sum(_name_unscored(split, group) for split, group in groups.items()),
        "batch_dependent": depends_on_batch(trainable.model, some.images),
    }
    return fields | figures, groups


@keeping_freed_memory()
def evaluate_stored(
    run: StoredRun, name: str | None, data: PathLike | None, split: str, changes: Mapping[str, Any]
) -> Result:
    """Score a stored run on a split of the task `name`, and store that as an evaluation."""
    began, trained, trainable = time.perf_counter(), run.result, run.trainable
    task, own, data = run.target(name, data)
    settings = override({"task": own}, changes)
    wanted = [name for name in SPLITS if name == split] or None
    splits = open_splits(task, settings["task"], data, trainable.model.pixels, wanted)
    splits.check_finite(*splits)
    fingerprint, code = splits.fingerprint(*splits), run.experiment.code(task)
    id = f"eval-{digest(trained.id, task.name, split, fingerprint, code, run.caveats)[:12]}"

    def make() -> tuple[Result, Groups]:
        say(f"Scoring run {trained.id} on {task.name}: {splits.describe()}")
        skipped = run.trained_on[:0] if split == "train" else run.trained_on
        fields, groups = evaluate(trainable, task, splits, list(splits), skipped, run.device)
        fields["task_changed"] = difference(settings, {"task": task.default_settings(data)})
        fields |= records.provenance(began, run.device)
        return replace(trained, id=id, split=split, caveats=run.caveats, **fields), groups

    return run.store.get_or_make(id, Result, make)


def all_trained_on(count: int, split: str) -> UserError:
    return UserError(
        f"The run trained on all {count:,} of these puzzles ({split}), so they cannot measure it. "
        "Give it puzzles that are not among its training puzzles."
    )


def _name_unscored(split: str, group: xr.Dataset) -> int:
    failed = np.flatnonzero(np.isnan(group["scores"].values).any(1))
    if len(failed):
        labels = (group[name].values[failed] for name in ("puzzle", "configuration", "number"))
        names = listed(map("{} ({} number {})".format, *labels, strict=True))
        say(f"The scores are NaN for {split} puzzle {names}. Each counts as wrong.")
    return len(failed)

"""`rpmbench eval`: score a stored run on other data, in a group of its own."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .. import devices, records
from ..allocator import keeping_freed_memory
from ..data import open_dataset
from ..errors import UserError, unknown
from ..identity import digest
from ..interfaces import SPLITS, PathLike
from ..progress import say
from ..registry import registry
from ..result import Result
from ..settings import difference, override
from ..store import DEFAULT, Store
from ..trained import Trained
from ..training import score_split


@keeping_freed_memory()
def eval(
    run: str | Result,
    *,
    task: str | None = None,
    data: PathLike | None = None,
    split: str = "test",
    set: Mapping[str, Any] | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT,
) -> Result:
    """Score a run on a task of its family. With neither `task` nor `data`, on the run's own.

    Puzzles that the run trained on are left out, unless `split` is "train".
    """
    began = time.perf_counter()
    if split not in (*SPLITS, "all"):
        raise unknown("split", split, (*SPLITS, "all"))
    on, results = devices.choose(device), Store(store)
    stored = Trained.open(results, run)
    trained, experiment = stored.result, stored.experiment
    target, own, data = stored.target(registry().tasks.find(task) if task else None, data)
    usual = target.settings if data is None else target.settings.whole()
    settings = override({"task": own}, set or {})

    learner, code = stored.learner, stored.code
    wanted = [name for name in SPLITS if name == split] or None
    dataset = open_dataset(target, settings["task"], data, learner.model.pixels, wanted)
    dataset.check_finite(*dataset.splits)

    fingerprint = dataset.fingerprint(*dataset.splits)
    drawing = replace(experiment, task=target).code()
    id = f"eval-{digest(trained.id, target.name, split, fingerprint, code, drawing)[:12]}"
    if finished := results.get(id):
        say(f"Evaluation {id} is already in {results.path}.")
        return finished
    results.check_writable()
    say(f"Scoring run {trained.id} on {target.name}: {dataset.describe()}")

    learner.to(on)
    groups, seen, total = {}, 0, 0
    for name, puzzles in dataset.splits.items():
        scored = records.scored(score_split(learner, puzzles, on), target.info)
        known = np.isin(scored["context"], stored.trained_on)
        seen, total = seen + int(known.sum()), total + len(known)
        if split == "train" or not known.all():
            groups[str(name)] = scored if split == "train" else scored.isel(puzzle=~known)
    if not groups:
        raise UserError(f"Run {trained.id} trained on all {total:,} of these puzzles.")
    if seen:
        fate = "are included" if split == "train" else "are left out"
        say(f"The run trained on {seen:,} of these {total:,} puzzles. Those {fate}.")

    result = replace(
        trained,
        id=id,
        code=code,
        model_code=trained.model_code + code.removeprefix(trained.code),
        task=target.name,
        data=dataset.source,
        path=dataset.path,
        exported=dataset.exported,
        task_changed=difference(settings, {"task": usual}),
        fingerprint=fingerprint,
        split=split,
        left_out=0 if split == "train" else seen,
        **records.summary(list(groups.values())),
        seconds=time.perf_counter() - began,
        **records.provenance(on, "fp32"),
    )
    return results.publish(result, groups)

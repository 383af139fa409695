"""`rpmbench eval`: score a stored run on other data, in a group of its own."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..api.plugin import SPLITS, PathLike
from ..console import say
from ..data import open_splits
from ..discovery.registry import registry
from ..engine.evaluation import evaluate
from ..engine.stored_run import StoredRun
from ..errors import unknown
from ..hashing import digest
from ..runtime import devices
from ..runtime.allocator import keeping_freed_memory
from ..settings import difference, override
from ..store import records
from ..store.store import DEFAULT, Store
from ..store.summaries import Result


@keeping_freed_memory()
def eval(
    run: str | Result,
    *,
    task: str | None = None,
    data: PathLike | None = None,
    split: str = "test",
    set: Mapping[str, Any] | None = None,
    solver: str | None = None,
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
    stored = StoredRun.open(results, run, on, solver)
    trained, experiment = stored.result, stored.experiment
    target, own, data = stored.target(registry().tasks.find(task) if task else None, data)
    usual = target.settings if data is None else target.settings.whole()
    settings = override({"task": own}, set or {})

    trainable = stored.trainable
    wanted = [name for name in SPLITS if name == split] or None
    dataset = open_splits(target, settings["task"], data, trainable.model.pixels, wanted)
    dataset.check_finite(*dataset)

    fingerprint = dataset.fingerprint(*dataset)
    code = replace(experiment, task=target).code()
    id = f"eval-{digest(trained.id, target.name, split, fingerprint, code, stored.caveats)[:12]}"
    if finished := results.get(id):
        say(f"Evaluation {id} is already in {results.path}.")
        return finished
    results.check_writable()
    say(f"Scoring run {trained.id} on {target.name}: {dataset.describe()}")

    skipped = stored.trained_on[:0] if split == "train" else stored.trained_on
    fields, groups = evaluate(trainable, target, dataset, list(dataset), skipped, on)
    result = replace(
        trained,
        id=id,
        task_changed=difference(settings, {"task": usual}),
        split=split,
        caveats=stored.caveats,
        **fields,
        seconds=time.perf_counter() - began,
        **records.provenance(on, "fp32"),
    )
    return results.publish(result, groups)

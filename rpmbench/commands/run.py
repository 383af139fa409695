"""`rpmbench run`: train, choose the weights on validation, score the test split once, store."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

import torch
import xarray as xr

from .. import devices, ranks, records
from ..allocator import keeping_freed_memory
from ..errors import DivergedError
from ..interfaces import PathLike
from ..job import Job, count_weights
from ..progress import say
from ..registry import registry
from ..result import Result
from ..seeding import seeded
from ..settings import difference
from ..store import DEFAULT, Store
from ..training import Checkpoints, Feeds, Loop, Point, score, score_split, validation_subset
from ..workspace import Workspace


@keeping_freed_memory()
@devices.explaining_failures()
def run(
    solver: str,
    objective: str = "choice",
    *,
    task: str,
    data: PathLike | None = None,
    preset: str = "quick",
    seed: int = 0,
    steps: int | None = None,
    init: PathLike | Result | None = None,
    set: Mapping[str, Any] | None = None,
    recipe: str = "own",
    device: str = "auto",
    precision: str = "auto",
    store: PathLike = DEFAULT,
) -> Result:
    """Train and score one combination. It is continued if interrupted, and reported if finished."""
    began = time.perf_counter()
    on, results = devices.choose(device), Store(store)
    exactness = devices.precision(precision, on)
    with ranks.together(on), seeded(on):
        job = Job.prepare(
            solver,
            objective,
            task,
            results,
            data=data,
            preset=preset,
            seed=seed,
            steps=steps,
            init=init,
            set=set,
            recipe=recipe,
        )
        job.learner.precision = exactness
        workspace = results.workspace(job.id)
        with ExitStack() as held:
            result = ranks.on_first(lambda: _claim(job, results, on, held))
            if result is None:
                made, groups = _train(job, results, on, began)
                result = ranks.on_first(lambda: results.publish(made, groups))
        ranks.on_first(workspace.clear)
        return result


def _claim(job: Job, results: Store, device: torch.device, held: ExitStack) -> Result | None:
    """The run if it is finished. Otherwise this process now holds the right to train it."""
    workspace = results.workspace(job.id)
    if not (finished := results.get(job.id)):
        results.check_writable()
        held.enter_context(workspace.locked())
        finished = results.get(job.id)  # by the process that held the lock
    if finished:
        say(f"Run {job.id} is already in {results.path}.")
        return finished
    job.announce(device)
    for other in results.ids(job.stem, unfinished=True):
        if other != job.id:
            say(f"Run {other} is the same experiment, but the code has changed. Starting afresh.")
    held.enter_context(workspace.attempt({**job.definition, "changed": job.experiment.changed}))
    return None


def _train(
    job: Job, results: Store, device: torch.device, began: float
) -> tuple[Result, dict[str, xr.Dataset]]:
    experiment, learner, dataset, start = job.experiment, job.learner, job.dataset, job.start
    info, plan, workspace = experiment.task.info, experiment.recipe, results.workspace(job.id)
    learner.to(device)
    stages = experiment.solver.stages(learner, plan)
    appetites = [(stage.steps, stage.puzzles) for stage in stages]
    feed = Feeds(appetites, dataset.splits["train"], info, plan, job.seed, device)
    subset = validation_subset(dataset.splits["val"], device)

    def validate() -> float:
        return float(score(learner, subset)["correct"].mean())

    loop = Loop(learner, stages, feed, validate, _logger(job.id, results, workspace))
    checkpoints = Checkpoints(workspace.folder)
    try:
        loop.train(checkpoints)
        val = records.scored(score_split(learner, dataset.splits["val"], device), info)
        test = records.scored(score_split(learner, dataset.splits["test"], device), info)
    except DivergedError:
        checkpoints.clear()
        raise

    result = Result(
        id=job.id,
        run=job.id,
        **job.definition,
        source=experiment.source,
        auxiliary=any(one.verifies_with for one in experiment.stack),
        init=start.origin if start else None,
        lineage=start.lineage if start else None,
        supervision=job.supervision,
        changed=experiment.changed,
        parameters=count_weights(learner.model),
        code=job.code,
        model_code=job.model_code,
        train_data=dataset.source,
        train_path=dataset.path,
        train_exported=dataset.exported,
        puzzles_seen=plan.steps * plan.batch + (start.puzzles_seen if start else 0),
        chosen_step=loop.history.chosen_step,
        val_accuracy=float(val["correct"].values.mean(dtype=float)),
        val_n=val.sizes["puzzle"],
        task=experiment.task.name,
        data=dataset.source,
        path=dataset.path,
        exported=dataset.exported,
        task_changed=difference({"task": experiment.settings["task"]}, experiment.defaults),
        fingerprint=dataset.fingerprint("test"),
        split="test",
        left_out=0,
        **records.summary([test]),
        seconds=time.perf_counter() - began + loop.earlier_seconds,
        **records.provenance(device, learner.precision),
    )
    test.attrs["pixels"] = learner.model.pixels
    seen = torch.cat([feed.trained_on(), *([start.trained_on] if start else [])]).unique()
    curves, model = records.curves(loop.history), records.model(learner, seen)
    return result, {"test": test, "val": val, "curves": curves, "model": model}


def _logger(run: str, results: Store, workspace: Workspace) -> Callable[[Point], None]:
    loggers = dict(registry().loggers)

    def log(point: Point) -> None:
        if ranks.rank() > 0:
            return
        workspace.log(point)
        for origin, logger in list(loggers.items()):
            try:
                logger(run=run, store=results.path, point=dict(point))
            except Exception as error:  # a logger is not worth a run
                say(f"The logger {origin} failed, and is not called again: {error!r}")
                del loggers[origin]

    return log

"""`rpmbench run`: train, choose the weights on validation, score the test split once, store."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import Any

import torch
import xarray as xr

from ..api.plugin import PathLike
from ..console import say
from ..discovery.registry import registry
from ..engine import probe
from ..engine.attempts import ProbedCheckpoints, claim
from ..engine.evaluation import all_trained_on, evaluate
from ..engine.initial_weights import TRAINED_ON
from ..engine.plan import RunPlan, count_weights
from ..errors import DivergedError
from ..runtime import devices, distributed
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import seeded
from ..settings import difference
from ..store import records, sources
from ..store.store import DEFAULT, Store
from ..store.summaries import Result
from ..store.workspace import Workspace, write_whole
from ..training import Loop, Point, StageSamplers, score, validation_subset
from ..training.scoring import VALIDATION_PUZZLES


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
    force: bool = False,
) -> Result:
    """Train and score one combination. It is continued if interrupted, and reported if finished.

    With `force` a finished one is trained again, and both results are kept.
    """
    began = time.perf_counter()
    on, results = devices.choose(device), Store(store)
    exactness = devices.precision(precision, on)
    with distributed.process_group(on), seeded(on):
        job = RunPlan.prepare(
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
            precision=precision,
            device=on,
        )
        job.trainable.precision = exactness
        if distributed.world_size() > 1:
            job.signature(job.probe_images)  # on every rank, as a loss may wait for the others
        with ExitStack() as held:
            outcome = distributed.on_rank_zero(lambda: _begin(job, results, force, held))
            if isinstance(outcome, str):
                made, groups = _train(job, outcome, results, began)
                outcome = distributed.on_rank_zero(lambda: results.publish(made, groups))
        distributed.on_rank_zero(results.workspace(outcome.id).clear)
        return outcome


def _begin(job: RunPlan, results: Store, force: bool, held: ExitStack) -> Result | str:
    """The run if it is finished, or else the id to train it under."""
    if isinstance(id := claim(job, results, force, held), Result):
        return id
    job.announce(id)
    for other in results.ids(job.stem, unfinished=True):
        if not other.startswith(job.id):
            say(f"Run {other} is the same experiment, but the code has changed. It is kept.")
    about = {**job.definition, "changed": job.experiment.changed}
    held.enter_context(results.workspace(id).attempt(about))
    return id


def _train(
    job: RunPlan, id: str, results: Store, began: float
) -> tuple[Result, dict[str, xr.Dataset]]:
    experiment, dataset, start, device = job.experiment, job.dataset, job.start, job.device
    task, plan, workspace = experiment.task, experiment.recipe, results.workspace(id)
    trainable = job.trainable.to(device)
    stages = experiment.solver.stages(trainable, plan)
    appetites = [(stage.steps, stage.puzzles) for stage in stages]
    sampler = StageSamplers(appetites, dataset["train"], task.info, plan, job.seed, device)
    subset = validation_subset(dataset["val"], device)

    def trained_on() -> torch.Tensor:
        return torch.cat([sampler.trained_on(), *([start.trained_on] if start else [])]).unique()

    def validate() -> float:
        correct = score(trainable, subset, trained_on())["correct"]
        if not len(correct):
            raise all_trained_on(min(len(dataset["val"]), VALIDATION_PUZZLES), "val")
        return float(correct.mean())

    loop = Loop(trainable, stages, sampler, validate, _logger(id, results, workspace))
    checkpoints = ProbedCheckpoints(results, id, job)
    try:
        history = loop.train(checkpoints)
    except DivergedError:
        checkpoints.clear()
        raise
    seen = trained_on()
    try:
        val, val_groups = evaluate(trainable, task, dataset, ["val"], seen, device)
        test, groups = evaluate(trainable, task, dataset, ["test"], seen, device)
    except Exception:
        if plan.steps and distributed.rank() == 0:
            _keep_weights(job, seen, workspace)
        raise

    result = Result(
        id=id,
        run=id,
        **job.definition,
        source=experiment.source,
        auxiliary=any(objective.verifies_with for objective in experiment.stack),
        init=start.origin if start else None,
        lineage=start.lineage if start else None,
        supervision=job.supervision,
        changed=experiment.changed,
        parameters=count_weights(trainable.model),
        code=job.code,
        model_code=job.model_code,
        precision=job.precision,
        trained_in=checkpoints.precisions,
        trained_at=datetime.now(UTC).isoformat(timespec="microseconds"),
        signature=checkpoints.signature,
        train_data=dataset.source,
        train_path=dataset.path,
        train_exported=dataset.exported,
        puzzles_seen=plan.steps * plan.batch + (start.puzzles_seen if start else 0),
        chosen_step=history.chosen_step,
        val_accuracy=val["accuracy"],
        val_n=val["n"],
        val_left_out=val["left_out"],
        task_changed=difference({"task": experiment.settings["task"]}, experiment.defaults),
        split="test",
        **test,
        seconds=time.perf_counter() - began + loop.earlier_seconds,
        **records.provenance(device, trainable.precision),
    )
    groups["test"].attrs["pixels"] = trainable.model.pixels
    groups |= val_groups | {"curves": records.curves(history)}
    groups["model"] = records.model(trainable, seen)
    groups["probe"] = probe.Probe.of(trainable.model, job.probe_images).group()
    if job.user_files:
        groups[sources.GROUP] = sources.source_group(job.user_files)
    return result, groups


def _keep_weights(job: RunPlan, trained_on: torch.Tensor, workspace: Workspace) -> None:
    file = workspace.folder / "weights.safetensors"
    with suppress(OSError):  # the disk may be what failed
        write_whole(file, records.pack(job.trainable, **{TRAINED_ON: trained_on}))
        say(f"Training finished, but scoring failed. For --init, the weights are in {file}.")


def _logger(run: str, results: Store, workspace: Workspace) -> Callable[[Point], None]:
    loggers = dict(registry().loggers)

    def log(point: Point) -> None:
        if distributed.rank() > 0:
            return
        workspace.log(point)
        for origin, logger in list(loggers.items()):
            try:
                logger(run=run, store=results.path, point=dict(point))
            except Exception as error:  # a logger is not worth a run
                say(f"The logger {origin} failed, and is not called again: {error!r}")
                del loggers[origin]

    return log

"""Carrying out a run: train, choose the weights on validation, score the test split, store."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import partial

import torch

from ..api.plugin import most_supervision
from ..console import say
from ..data import open_splits
from ..discovery.registry import registry
from ..errors import DivergedError
from ..filesystem import write_whole
from ..runtime import devices, distributed
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import seeded
from ..settings import assignments, difference
from ..store import Groups, Result, Store, records, sources
from ..training import ModelWithObjectives
from ..training.loop import Loop, Point
from ..training.sampler import StageSamplers
from ..training.scoring import VALIDATION_PUZZLES, score, validation_subset
from .attempts import ProbedCheckpoints, claim
from .evaluation import all_trained_on, evaluate
from .initial_weights import TRAINED_ON
from .plan import RunPlan, RunRequest
from .probe import Probe

PRESET_NOTES = {"quick": " (the small model and budget)", "paper": " (meant for a GPU)"}


@keeping_freed_memory()
@devices.explaining_failures()
@devices.without_autocast()  # whatever the caller has set
@torch.enable_grad()
def execute(request: RunRequest, store: Store, device: torch.device, force: bool = False) -> Result:
    """The stored run if it is finished. Otherwise it is trained, from its checkpoint if any."""
    began, precision = time.perf_counter(), devices.precision(request.precision, device)
    with distributed.process_group(device), seeded(device):
        experiment = request.experiment()
        trainable = experiment.build(request.seed, precision)
        open_data = partial(open_splits, together=True)
        plan = RunPlan(request, experiment, trainable.model.pixels, store, device, open_data)
        if plan.initial:
            plan.initial.load_into(trainable)
        if distributed.world_size() > 1:
            plan.signature(plan.probe_images)  # on every rank, as a loss may wait for the others
        with ExitStack() as held:
            outcome = distributed.on_rank_zero(lambda: claim(plan, store, force, held))
            if isinstance(outcome, str):
                _announce(plan, trainable, outcome, store)
                result, groups = _train(plan, trainable.to(device), outcome, store, began)
                outcome = distributed.on_rank_zero(lambda: store.publish(result, groups))
        distributed.on_rank_zero(store.workspace(outcome.id).clear)
        return outcome


def _announce(plan: RunPlan, trainable: ModelWithObjectives, id: str, store: Store) -> None:
    experiment, device = plan.experiment, plan.device
    solver, recipe, preset = experiment.solver, experiment.recipe, experiment.preset
    extra = _count_weights(trainable.objectives)
    facts = {
        "data": plan.splits.describe(),
        "preset": f"{preset}{PRESET_NOTES.get(preset, '')}: "
        f"{recipe.steps:,} steps of {recipe.batch} puzzles at {trainable.model.pixels} pixels",
        "changed": " ".join(assignments(experiment.changed)),
        "init": plan.initial and plan.initial.origin,
        "device": f"{device.type} ({devices.hardware(device)}), {trainable.precision}",
        "parameters": f"{_count_weights(trainable.model):,}"
        + (f", and {extra:,} in {experiment.objective}" if extra else ""),
    }
    departures = [*part.departures(preset) for part in (solver, *experiment.stack)]
    combination = f"{solver.name} with {experiment.objective} on {experiment.task.name}"
    say(f"Run {id}: {combination}, seed {plan.request.seed}")
    for name, fact in [*facts.items(), *(("departs", text) for text in departures)]:
        if fact:
            say(f"  {name:<11}{fact}")
    for other in store.ids(plan.stem, unfinished=True):
        if not other.startswith(plan.id):
            say(f"Run {other} is the same experiment, but the code has changed. It is kept.")


def _train(
    plan: RunPlan, trainable: ModelWithObjectives, id: str, store: Store, began: float
) -> tuple[Result, Groups]:
    experiment, splits, initial, device = plan.experiment, plan.splits, plan.initial, plan.device
    task, recipe, folder = experiment.task, experiment.recipe, store.workspace(id).folder
    stages = experiment.solver.stages(trainable, recipe)
    budgets = [(stage.steps, stage.puzzles) for stage in stages]
    seed, encode = plan.request.seed, trainable.encoder_ahead
    sampler = StageSamplers(budgets, splits["train"], task.info, recipe, seed, device, encode)
    subset = validation_subset(splits["val"], device)

    def trained_on() -> torch.Tensor:
        earlier = [initial.trained_on] if initial else []
        return torch.cat([sampler.trained_on(), *earlier]).unique()

    def validate() -> float:
        correct = score(trainable, subset, trained_on())["correct"]
        if not len(correct):
            raise all_trained_on(min(len(splits["val"]), VALIDATION_PUZZLES), "val")
        return float(correct.mean())

    loop = Loop(trainable, stages, sampler, validate, _logger(id, store))
    checkpoints = ProbedCheckpoints(folder, plan, trainable)
    try:
        history = loop.train(checkpoints)
    except DivergedError:
        checkpoints.clear()
        raise
    seen = trained_on()
    try:
        val, val_groups = evaluate(trainable, task, splits, ["val"], seen, device)
        test, groups = evaluate(trainable, task, splits, ["test"], seen, device)
    except Exception:
        if recipe.steps and distributed.rank() == 0:
            file = folder / "weights.safetensors"
            with suppress(OSError):  # the disk may be what failed
                write_whole(file, records.pack(trainable, **{TRAINED_ON: seen}))
                say(f"Training finished, but scoring failed. The weights, for --init: {file}")
        raise

    inherited = initial.supervision if initial else "answers"
    result = Result(
        id=id,
        run=id,
        **plan.definition,
        source=experiment.source,
        auxiliary=any(objective.verifies_with for objective in experiment.stack),
        init=initial.origin if initial else None,
        lineage=initial.lineage if initial else None,
        supervision=most_supervision(experiment.needs.supervision, inherited),
        changed=experiment.changed,
        parameters=_count_weights(trainable.model),
        code=plan.code,
        model_code=plan.model_code,
        precision=plan.request.precision,
        trained_in=checkpoints.precisions,
        trained_at=datetime.now(UTC).isoformat(timespec="microseconds"),
        signature=checkpoints.signature,
        train_data=splits.source,
        train_path=splits.path,
        train_exported=splits.exported,
        puzzles_seen=recipe.steps * recipe.batch + (initial.puzzles_seen if initial else 0),
        chosen_step=history.chosen_step,
        val_accuracy=val["accuracy"],
        val_n=val["n"],
        val_left_out=val["left_out"],
        task_changed=difference({"task": experiment.settings["task"]}, experiment.defaults),
        split="test",
        **test,
        **records.provenance(began - loop.earlier_seconds, device, trainable.precision),
    )
    groups["test"].attrs["pixels"] = trainable.model.pixels
    groups |= val_groups | {"curves": records.curves(history)}
    groups["model"] = records.model(trainable, seen)
    groups["probe"] = Probe.of(trainable.model, plan.probe_images).group()
    if plan.user_files:
        groups[sources.GROUP] = sources.source_group(plan.user_files)
    return result, groups


def _count_weights(module: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())


def _logger(run: str, store: Store) -> Callable[[Point], None]:
    loggers = dict(registry().loggers)

    def log(point: Point) -> None:
        if distributed.rank() > 0:
            return
        store.workspace(run).log(point)
        for origin, logger in list(loggers.items()):
            try:
                logger(run=run, store=store.path, point=dict(point))
            except Exception as error:  # a logger is not worth a run
                say(f"The logger {origin} failed, and is not called again: {error!r}")
                del loggers[origin]

    return log

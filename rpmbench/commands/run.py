"""`rpmbench run`: train, choose the weights on validation, score the test split once, store."""

import operator
import time
from collections.abc import Mapping
from typing import Any

import torch

from .. import devices, records
from ..data import Dataset, open_dataset
from ..errors import DivergedError, UserError
from ..experiment import Experiment
from ..identity import digest
from ..interfaces import SPLITS, PathLike
from ..progress import say
from ..result import Result
from ..settings import difference, flatten, spell
from ..store import DEFAULT, Store
from ..training import Checkpoints, Feed, Learner, Loop, score, score_split, validation_subset

PRESET_NOTES = {"quick": " (the small model and budget)", "paper": " (meant for a GPU)"}


@devices.explaining_memory()
def run(
    solver: str,
    objective: str = "choice",
    *,
    task: str,
    data: PathLike | None = None,
    preset: str = "quick",
    seed: int = 0,
    steps: int | None = None,
    set: Mapping[str, Any] | None = None,
    recipe: str = "own",
    device: str = "auto",
    precision: str = "auto",
    store: PathLike = DEFAULT,
) -> Result:
    """Train and score one combination. It is continued if interrupted, and reported if finished."""
    began = time.perf_counter()
    experiment = Experiment.named(solver, objective, task, preset, recipe)
    if data is not None:
        experiment = experiment.on_files()
    budget = {} if steps is None else {"train.steps": steps}
    if budget and "train.steps" in (set or {}):
        raise UserError("--steps and --set train.steps are the same setting. Give only one.")
    experiment = experiment.with_settings({**(set or {}), **budget})
    seed = operator.index(seed)  # it may be numpy's
    if not 0 <= seed < 2**63:
        raise UserError(f"--seed must be from 0 to 2**63 - 1, not {seed}.")
    on, results = devices.choose(device), Store(store)

    learner, code = experiment.build(seed), experiment.code()
    learner.precision = devices.precision(precision, on)
    dataset = open_dataset(
        experiment.task, experiment.settings["task"], data, learner.model.pixels, SPLITS
    )
    dataset.check_finite("val", "test")
    trained = {
        "solver": solver,
        "objective": experiment.objective,
        "preset": preset,
        "recipe": recipe,
        "seed": seed,
        "settings": flatten(experiment.settings),
        "train_task": task,
        "train_fingerprint": dataset.fingerprint("train", "val"),
    }
    stem = digest(trained, dataset.fingerprint("test"))[:10]
    id = f"{stem}-{code}"
    checkpoints = Checkpoints(results.unfinished(id))
    if finished := results.get(id):
        checkpoints.clear()
        say(f"Run {id} is already in {results.path}.")
        return finished
    results.check_writable()
    _announce(id, experiment, seed, dataset, learner, on)
    for other in results.ids(unfinished=True):
        if other.startswith(stem) and other != id:
            say(f"Run {other} is the same experiment, but the code has changed. Starting afresh.")

    learner.to(on)
    info, plan = experiment.task.info, experiment.recipe
    feed = Feed(dataset.splits["train"], info, plan, seed, on)
    subset = validation_subset(dataset.splits["val"], on)
    stages = experiment.solver.stages(learner, plan)
    loop = Loop(learner, stages, feed, lambda: float(score(learner, subset)["correct"].mean()))
    try:
        loop.train(checkpoints)
        val = records.scored(score_split(learner, dataset.splits["val"], on), info)
        test = records.scored(score_split(learner, dataset.splits["test"], on), info)
    except DivergedError:
        checkpoints.clear()
        raise

    result = Result(
        id=id,
        run=id,
        **trained,  # type: ignore[arg-type]
        supervision=experiment.needs.supervision,
        changed=experiment.changed,
        parameters=_count(learner.model),
        code=code,
        train_data=dataset.source,
        train_path=dataset.path,
        train_exported=dataset.exported,
        puzzles_seen=plan.steps * plan.batch,
        chosen_step=loop.history.chosen_step,
        val_accuracy=records.summary([val])["accuracy"],
        task=task,
        data=dataset.source,
        path=dataset.path,
        exported=dataset.exported,
        task_changed=difference({"task": experiment.settings["task"]}, experiment.defaults),
        fingerprint=dataset.fingerprint("test"),
        split="test",
        left_out=0,
        **records.summary([test]),
        seconds=time.perf_counter() - began + loop.earlier_seconds,
        **records.provenance(on, learner.precision),
    )
    curves, model = records.curves(loop.history), records.model(learner, feed.trained_on())
    results.publish(result, {"test": test, "val": val, "curves": curves, "model": model})
    checkpoints.clear()
    return result


def _count(module: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())


def _announce(
    id: str,
    experiment: Experiment,
    seed: int,
    dataset: Dataset,
    learner: Learner,
    device: torch.device,
) -> None:
    solver, plan, extra = experiment.solver, experiment.recipe, _count(learner.objectives)
    facts = {
        "data": dataset.describe(),
        "preset": f"{experiment.preset}{PRESET_NOTES.get(experiment.preset, '')}: "
        f"{plan.steps:,} steps of {plan.batch} puzzles at {learner.model.pixels} pixels",
        "changed": " ".join(f"{key}={spell(value)}" for key, value in experiment.changed.items()),
        "device": f"{device.type} ({devices.hardware(device)}), {learner.precision}",
        "parameters": f"{_count(learner.model):,}"
        + (f", and {extra:,} in {experiment.objective}" if extra else ""),
    }
    combination = f"{solver.name} with {experiment.objective} on {experiment.task.name}"
    say(f"Run {id}: {combination}, seed {seed}")
    departures = [("departs", text) for text in solver.departures(experiment.preset)]
    for name, fact in [*facts.items(), *departures]:
        if fact:
            say(f"  {name:<11}{fact}")

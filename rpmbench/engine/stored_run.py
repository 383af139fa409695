"""A stored run, loaded into today's code."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from ..api.plugin import Solver, Task, TaskSettings
from ..console import say
from ..data import Puzzles, open_splits
from ..data.files.opening import absolute
from ..discovery import scripts
from ..discovery.registry import registry
from ..errors import UserError
from ..filesystem import PathLike
from ..runtime import devices
from ..runtime.seeding import CPU
from ..settings import restore
from ..store import Result, Store, records, sources
from ..training import ModelWithObjectives
from .experiment import Experiment
from .probe import Probe, misfit

FORMAT_1_BATCH = 64
UNCHECKED = "its solver could not be checked against the run, whose validation puzzles are gone"


@dataclass(frozen=True)
class StoredRun:
    """Its weights, in today's code, are known to score as they did, or `caveats` says otherwise."""

    store: Store
    device: torch.device
    result: Result
    experiment: Experiment
    trainable: ModelWithObjectives  # in evaluation mode
    trained_on: torch.Tensor  # the context key of every puzzle that its weights have learned from
    code: str  # today's
    caveats: list[str]

    @classmethod
    @devices.explaining_failures()
    def open(
        cls, store: Store, run: str | Result, device: torch.device = CPU, solver: str | None = None
    ) -> Self:
        """`run` may also name anything that was made from a run, such as an evaluation.

        `solver` is the "file.py:Class" of a run whose file has moved.
        """
        result = store.find_run(run)
        experiment = Experiment.of(result, _solver(store, result, solver))
        stored, trainable = store.load(result.id, "model"), experiment.build(result.seed)
        seen, code, caveats = records.trained_on(stored), experiment.code(), []
        mismatch = misfit(trainable, records.weights(stored))
        trainable.to(device).eval()
        if not (mismatch or (experiment.is_built_in and code == result.code)):
            if probe := _probe(store, result, experiment, trainable.model.pixels):
                mismatch = probe.mismatch(trainable.model, device)
            else:
                say(f"Run {result.id}: {UNCHECKED}.")
                caveats.append(UNCHECKED)
        if mismatch:
            raise _refusal(store, result, experiment, mismatch)
        return cls(store, device, result, experiment, trainable, seen, code, caveats)

    def target(
        self, name: str | None, data: PathLike | None
    ) -> tuple[Task, TaskSettings, PathLike | None]:
        """The task, its settings and the files to show it. Given neither, they are its own."""
        result, own_task, own = self.result, self.experiment.task, self.experiment.settings["task"]
        if not name and data is None:
            data = result.path
        task = registry().tasks.find(name) if name else own_task
        if task.info.family != own_task.info.family:
            raise UserError(
                f"Run {result.id} learned {result.task}, so it can be scored on the "
                f"{own_task.info.family} family only, not on {task.name}."
            )
        usual = task.default_settings(data)
        # The run's own sizes and seed carry over to generated puzzles, or to the very same files.
        alike = result.path == (None if data is None else str(absolute(data)))
        return task, own if alike and type(own) is type(usual) else usual, data


def scored_puzzles(run: Result, pixels: int) -> Puzzles:
    """The very test split that a run was scored on. This needs its task, but not its solver."""
    task = registry().tasks.find(run.task)
    own = {key: value for key, value in run.settings.items() if key.startswith("task.")}
    settings = restore({"task": task.settings}, own)["task"]
    splits = open_splits(task, settings, run.path, pixels, ["test"])
    if splits.fingerprint("test") != run.fingerprint:
        origin = f"in {run.path}" if run.path else f"of {task.name}"
        raise UserError(f"The test puzzles {origin} have changed since run {run.id}.")
    return splits["test"]


def _solver(store: Store, run: Result, given: str | None) -> Solver:
    if given is not None and not scripts.names_a_file(given):
        raise UserError(f"Here --solver takes the run's own FILE.py:CLASS, not {given!r}.")
    if given is None and not run.source:
        return registry().solvers.find(run.solver)
    file = given or sources.find_solver_file(store, run)
    if given is None and file != run.source:
        say(f"Taking the solver of run {run.id} from {file}.")
    return scripts.solver_from_file(file, afresh=False)


def _probe(store: Store, run: Result, experiment: Experiment, pixels: int) -> Probe | None:
    if "probe" in store.groups(run.id):
        return Probe.from_group(store.load(run.id, "probe"))
    # Format 1 has the scores but not the puzzles. They are scored in the same batch as they were.
    share = math.ceil(run.val_n / int(run.environment["processes"]))
    first = np.arange(min(FORMAT_1_BATCH, share))
    val = store.load(run.id, "val", ["scores", "context"]).isel(puzzle=first)
    pixels = store.load(run.id, "test", ["answer"]).attrs.get("pixels", pixels)
    try:
        data = open_splits(experiment.task, experiment.settings["task"], run.path, pixels, ["val"])
    except UserError:
        return None
    batch = data["val"].take(first[: len(data["val"])], CPU)
    if not np.array_equal(batch.context_keys(), val["context"]):
        return None
    return Probe(batch.images, torch.tensor(val["scores"].values), streams="")


def _refusal(store: Store, run: Result, experiment: Experiment, mismatch: str) -> UserError:
    ways = sources.advice(store, run) if run.source else "Use the version that trained it."
    return UserError(
        f"{experiment.source or run.solver} no longer behaves as it did in run {run.id}: "
        f"{mismatch}. {ways} If the source is the same, look at the environment variables and "
        "files that it reads. To train it again as it is now, use `rpmbench run --force`."
    )

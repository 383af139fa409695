"""The commands that train."""

import operator
from collections.abc import Mapping
from typing import Any

from ..engine.experiment import Experiment
from ..engine.plan import RunRequest
from ..engine.run import execute
from ..errors import UserError
from ..filesystem import PathLike
from ..runtime import devices
from ..store import DEFAULT_STORE, Result, Store
lazy from ..engine.checks import Findings, run_checks
lazy from ..sweeping.grid import read
lazy from ..sweeping.scheduling import Sweep, run_sweep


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
    store: PathLike = DEFAULT_STORE,
    force: bool = False,
) -> Result:
    """Train a solver, score it and store the result. A repeated call continues or reports the run.

    Args:
        solver: A solver from `rpmbench.list()`, or your own as "file.py:Class".
        objective: What it learns from besides the answer. Join several with "+".
        task: A task from `rpmbench.list()`.
        data: A folder, tar or zip of official files. Without it, puzzles are generated.
        preset: The size of the model and its budget: "quick", "standard" or "paper".
        seed: Seeds the initial weights and the batches, but not the puzzles.
        steps: The number of training steps, in place of the preset's. With 0 it only scores.
        init: A run, or a file with a `state_dict()`, whose weights training starts from.
        set: Changes to the settings that `rpmbench.list(name)` shows, such as {"train.lr": 0.001}.
        recipe: "own" for the solver's training settings, or "common" for the same for all solvers.
        device: "auto", "cpu", "cuda" or "mps".
        precision: That of training: "auto", "fp32" or "bf16". Scoring is always in fp32.
        store: The folder of results.
        force: Train a finished run again, and keep both results.
    """
    if steps is not None and "train.steps" in (set or {}):
        raise UserError("--steps and --set train.steps are the same setting. Give only one.")
    set = {**(set or {}), **({} if steps is None else {"train.steps": steps})}
    seed = operator.index(seed)  # it may be numpy's
    request = RunRequest(solver, objective, task, preset, recipe, data, seed, set, init, precision)
    return execute(request, Store(store), devices.choose(device), force)


def sweep(file: PathLike | None = None, *, dry_run: bool = False, **options: Any) -> Sweep:
    """Run every combination of some options. A run that fails is recorded, and the rest go on.

    Args:
        file: A TOML file of options.
        dry_run: Train nothing, and only list the commands that are still to run.
        options: Those of `run` but `force`, which override the file. Give a list for several
            solvers, objectives, tasks, presets, recipes, seeds, steps or values of a setting.
            `generate` and `verifier` end each run with `rpmbench.generate`, `jobs` is the number
            of runs at once, and `slurm` is a dict of options with which to submit them.
    """
    given = {key: value for key, value in options.items() if value is not None}
    return run_sweep(*read(file, given), dry_run)


def check(
    solver: str,
    *,
    task: str = "i-raven-center",
    preset: str = "quick",
    set: Mapping[str, Any] | None = None,
    device: str = "auto",
) -> Findings:
    """Train a solver on eight puzzles, and test that it behaves as it should. Nothing is stored.

    Args:
        solver: A solver from `rpmbench.list()`, or your own as "file.py:Class".
        task: The task that the puzzles come from.
        preset: The size of the model: "quick", "standard" or "paper".
        set: Changes to its settings, such as {"solver.width": 32}.
        device: "auto", "cpu", "cuda" or "mps".
    """
    experiment = Experiment.named(solver, "choice", task, preset, "own").with_settings(set or {})
    return run_checks(experiment, devices.choose(device))

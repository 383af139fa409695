"""Finding out which of a sweep's runs are still to do, and handing those to workers."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from textwrap import shorten
from typing import Any

import torch

from ..console import say
from ..data.splits import describe_data, open_splits
from ..engine.attempts import finished_run
from ..engine.plan import RunPlan
from ..errors import UserError, check_choice
from ..runtime import devices
from ..settings import assignments, spell
from ..store import Generation, Result, Store
from . import slurm, workers
from .expansion import SweepRun, expand
from .grid import Execution, Grid
from .workers import Outcome


@dataclass
class Sweep:
    results: list[Result] = field(default_factory=list)  # with those that were already finished
    generations: list[Generation] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # a run, and what went wrong
    impossible: dict[str, str] = field(default_factory=dict)  # a combination, and why
    commands: list[str] = field(default_factory=list)  # of what was still to do

    def add(self, outcome: Outcome) -> None:
        self.results += [outcome.result] if outcome.result else []
        self.generations += [outcome.generation] if outcome.generation else []
        if outcome.error:
            self.failures[outcome.run.label] = outcome.error


def run_sweep(grids: Sequence[Grid], execution: Execution, dry_run: bool) -> Sweep:
    execution = _settled(execution, dry_run)
    runs, impossible = expand(grids, execution.precision)
    _announce(runs, impossible)
    if not runs:
        raise UserError("None of these combinations is possible.")
    planner, sweep, pending = Planner(execution), Sweep(impossible=impossible), []
    for verifier in {run.verifier for run in runs} - {None, "train"}:
        planner.store.find_run(str(verifier))

    for run in runs:
        try:
            _, finished = planner.look_up(run)
            draws = run.generate and _can_draw(run)
        except (Exception, SystemExit) as error:
            sweep.add(Outcome(run, error=workers.describe(error)))
            continue
        if finished and not draws:
            sweep.results.append(finished)
        else:
            pending.append(replace(run, generate=draws))
            sweep.commands += planner.commands(run, draws)
    say(f"Already finished: {len(sweep.results):,}. Still to do: {len(pending):,}.")

    if pending and not dry_run:
        planner.store.check_writable()
        carry_out = workers.locally if execution.slurm is None else slurm.on_slurm
        waves = groupby(sorted(pending, key=attrgetter("wave")), attrgetter("wave"))
        outcomes = (*carry_out(list(wave), execution) for _, wave in waves)
        for count, outcome in enumerate(outcomes, 1):
            sweep.add(outcome)
            result = None if outcome.error else outcome.result
            ending = f"{result.accuracy:.1%} ({result.id})" if result else "FAILED"
            say(f"[{count}/{len(pending)}] {outcome.run.label}: {ending}")
    for label, cause in sweep.failures.items():
        say(f"Failed: {label}: {cause}")
    return sweep


class Planner:
    """Works out each run's id. That imports any files, once and here, before a job needs a GPU."""

    def __init__(self, execution: Execution) -> None:
        self.store, self._execution = Store(execution.store), execution
        # A finished run is probed here, where there may be no GPU even if the jobs are to have one.
        self._device = devices.choose(execution.device if torch.cuda.is_available() else "cpu")
        self._open = lru_cache(maxsize=64)(open_splits)
        self._known: dict[int, tuple[str, Result | None]] = {}

    def look_up(self, run: SweepRun) -> tuple[str, Result | None]:
        """Its id, or "RUN" while it waits for its parent; and its result if it is finished."""
        if id(run) not in self._known:
            init = self.look_up(run.parent)[1] if run.parent else run.request.init
            request, experiment = replace(run.request, init=init), run.request.experiment()
            pixels = experiment.panel_size()
            plan = RunPlan(request, experiment, pixels, self.store, self._device, self._open)
            waits = run.parent and not init
            finished = None if waits else finished_run(plan, self.store)
            self._known[id(run)] = "RUN" if waits else (finished or plan).id, finished
        return self._known[id(run)]

    def commands(self, run: SweepRun, draws: bool) -> Iterator[str]:
        """Those that would do what is left of the run."""
        id, finished = self.look_up(run)
        where = {"device": self._execution.device, "store": self._execution.store}
        if not finished:
            parent = {"init": self.look_up(run.parent)[0]} if run.parent else {}
            yield _command(["run"], vars(run.request) | parent | where)
        if draws:
            yield _command(["generate", id], {"verifier": run.verifier, **where})


def _settled(execution: Execution, dry_run: bool) -> Execution:
    check_choice("--device", execution.device, devices.NAMES)
    check_choice("--precision", execution.precision, devices.PRECISIONS)
    execution.store = execution.store.expanduser().absolute()
    if execution.slurm is not None:
        return slurm.settled(execution)
    if not dry_run:
        device = devices.choose(execution.device)
        devices.precision(execution.precision, device)
        execution.device = device.type  # so that no worker falls back from a GPU to the CPU
    return execution


def _can_draw(run: SweepRun) -> bool:
    if not (able := run.request.experiment().build(0).artist() is not None):
        say(f"{run.label} cannot draw answers, and is only trained.")
    return able


def _announce(runs: Sequence[SweepRun], impossible: Mapping[str, str]) -> None:
    say(f"A sweep of {len(runs):,} runs:")
    kinds = Counter((run.request.task, run.request.preset, run.request.data) for run in runs)
    for (task, preset, data), count in kinds.items():
        say(f"  {task}: {count:,} with the preset {preset}; {describe_data(data)}")
    settings: dict[str, dict[str, None]] = defaultdict(dict)
    for key, value in (*run.request.set.items() for run in runs):
        settings[key][spell(value)] = None
    for key, values in settings.items():
        if len(values) > 1:
            say(f"  {key} takes {len(values):,} values: {shorten(' | '.join(values), 70)}")
    for combination, reason in impossible.items():
        say(f"Impossible, and left out: {combination}. {reason}")


def _command(words: list[str], options: Mapping[str, Any]) -> str:
    for key, value in options.items():
        texts = assignments(value) if key == "set" else [] if value is None else [str(value)]
        words += [*(f"--{key}", text) for text in texts]
    return shlex.join(["rpmbench", *words])

"""`rpmbench sweep`: every combination of some options, each as a run."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from textwrap import shorten
from typing import Any, NamedTuple

import torch

from ..api.plugin import PathLike
from ..console import say
from ..data import Splits, open_splits
from ..engine.attempts import finished_run
from ..engine.plan import RunPlan
from ..errors import UserError, unknown
from ..runtime import devices
from ..settings import spell
from ..store.store import Store
from ..store.summaries import Generation, Result
from ..sweeping import grid, slurm, workers
from ..sweeping.expansion import SweepRun, expand
from ..sweeping.workers import Outcome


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
            self.failures[outcome.order.label] = outcome.error


def sweep(file: PathLike | None = None, *, dry_run: bool = False, **options: Any) -> Sweep:
    """Run a TOML `file`, or `options`, which override it: those of `run`, any of them lists.

    Also `generate`, `verifier`, `jobs` and `slurm`. A failure is recorded, and the rest go on.
    """
    grids, execution = grid.read(
        file, {key: value for key, value in options.items() if value is not None}
    )
    for name, known in (("device", devices.NAMES), ("precision", devices.PRECISIONS)):
        if getattr(execution, name) not in known:
            raise unknown(f"--{name}", getattr(execution, name), known)
    execution.store = execution.store.expanduser().absolute()
    if execution.slurm is not None:
        execution = slurm.settled(execution)
    elif not dry_run:
        device = devices.choose(execution.device)
        devices.precision(execution.precision, device)
        execution.device = device.type  # so that no worker falls back from a GPU to the CPU
    expansion, results = expand(grids), Store(execution.store)
    done = Sweep(impossible=expansion.impossible)
    _announce(expansion.orders, done.impossible)
    if not expansion.orders:
        raise UserError("None of these combinations is possible.")

    for verifier in {order.verifier for order in expansion.orders} - {None, "train"}:
        results.find_run(str(verifier))

    planner, pending = Planner(results, execution), []
    for asked in expansion.orders:
        try:
            id, finished, draws = planner.look(asked)
        except (Exception, SystemExit) as error:
            done.add(Outcome(asked, error=workers.describe(error)))
            continue
        if asked.generate and not draws:
            say(f"{asked.label} cannot draw answers, and is only trained.")
        order = replace(asked, generate=draws)
        if finished and not order.generate:
            done.results.append(finished)
        else:
            pending.append(order)
            done.commands += _commands(order, id, planner, execution, trains=not finished)
    say(f"{len(done.results):,} are finished, and {len(pending):,} are to do.")

    if pending and not dry_run:
        results.check_writable()
        carry_out = workers.locally if execution.slurm is None else slurm.on_slurm
        waves = groupby(sorted(pending, key=attrgetter("wave")), attrgetter("wave"))
        outcomes = (outcome for _, wave in waves for outcome in carry_out(list(wave), execution))
        for count, outcome in enumerate(outcomes, 1):
            done.add(outcome)
            result = outcome.result
            ending = (
                f"{result.accuracy:.1%} ({result.id})" if result and not outcome.error else "FAILED"
            )
            say(f"[{count}/{len(pending)}] {outcome.order.label}: {ending}")
    for label, cause in done.failures.items():
        say(f"Failed: {label}: {cause}")
    return done


class Plan(NamedTuple):
    id: str | None  # unless it waits for a parent
    finished: Result | None
    draws: bool  # whether it was asked to, and can


class Planner:
    """Works out each run's id. That imports any files, once and here, before a job needs a GPU."""

    def __init__(self, results: Store, execution: grid.Execution) -> None:
        self._results = results
        # A finished run is probed here, where there may be no GPU even if the jobs are to have one.
        device = (
            execution.device if execution.device == "cpu" or torch.cuda.is_available() else "cpu"
        )
        self._where = {"device": devices.choose(device), "precision": execution.precision}
        self._open: Callable[..., Splits] = lru_cache(maxsize=64)(open_splits)
        self._known: dict[int, Plan] = {}

    def look(self, order: SweepRun) -> Plan:
        if id(order) not in self._known:
            parent = self.look(order.parent).finished if order.parent else None
            options = {"init": parent, **order.options, **self._where}
            job = RunPlan.prepare(store=self._results, open_data=self._open, **options)
            waits = order.parent and not parent
            draws = order.generate and job.trainable.artist() is not None
            finished = None if waits else finished_run(job, self._results)
            self._known[id(order)] = (
                Plan(None, None, draws) if waits else Plan((finished or job).id, finished, draws)
            )
        return self._known[id(order)]


def _announce(orders: Sequence[SweepRun], impossible: Mapping[str, str]) -> None:
    say(f"A sweep of {len(orders):,} runs:")
    kinds = Counter(
        tuple(order.options[key] for key in ("task", "preset", "data")) for order in orders
    )
    for (task, preset, data), count in kinds.items():
        source = f"files in {data}" if data else "generated, not the official set"
        say(f"  {task}: {count:,} with the preset {preset}; {source}")
    values: dict[str, dict[str, None]] = defaultdict(dict)
    for order in orders:
        for key, value in order.options["set"].items():
            values[key][spell(value)] = None
    for key, own in values.items():
        if len(own) > 1:
            say(f"  {key} takes {len(own):,} values: {shorten(' | '.join(own), 70)}")
    for combination, reason in impossible.items():
        say(f"Impossible, and left out: {combination}. {reason}")


def _commands(
    order: SweepRun, id: str | None, planner: Planner, execution: grid.Execution, trains: bool
) -> list[str]:
    where = {"device": execution.device, "store": execution.store}
    parent = {"init": planner.look(order.parent).id or "RUN"} if order.parent else {}
    commands = [order.command(**parent, precision=execution.precision, **where)] if trains else []
    if order.generate:
        flags = {"verifier": order.verifier, **where}
        words = [word for key, value in flags.items() if value for word in (f"--{key}", str(value))]
        commands.append(shlex.join(["rpmbench", "generate", id or "RUN", *words]))
    return commands

"""The runs that grids stand for, one order each."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import filter as matching
from itertools import product
from math import prod
from typing import Any

from ..discovery.registry import registry
from ..engine.experiment import Experiment
from ..errors import UserError, unknown
from ..settings import alternatives, assignments, flatten
from .grid import Grid, check_count


@dataclass(frozen=True)
class SweepRun:
    options: dict[str, Any]  # those of `rpmbench.run` that define the run
    parent: SweepRun | None = None  # a run of the same sweep that it starts from
    generate: bool = False
    verifier: str | None = None

    @property
    def label(self) -> str:
        options = self.options
        changes = "".join(f" {change}" for change in assignments(options["set"]))
        names = f"{options['solver']} with {options['objective']} on {options['task']}"
        return f"{names}, {options['preset']}, seed {options['seed']}{changes}"

    @property
    def wave(self) -> int:
        """How many runs must finish, one after another, before it can start."""
        return self.parent.wave + 1 if self.parent else 0

    def command(self, **more: object) -> str:
        words = ["rpmbench", "run"]
        for key, value in {**self.options, **more}.items():
            if key == "set":
                words += [word for change in assignments(value) for word in ("--set", change)]
            elif value is not None:
                words += [f"--{key}", str(value)]
        return shlex.join(words)


@dataclass
class Expansion:
    orders: list[SweepRun] = field(default_factory=list)
    impossible: dict[str, str] = field(default_factory=dict)  # a combination, and why


def expand(grids: Sequence[Grid]) -> Expansion:
    """A setting applies to the runs that have it, and must apply to at least one."""
    found, known = Expansion(), set[str]()
    named: dict[str, list[SweepRun]] = {}
    unique: dict[str, SweepRun] = {}
    for grid in grids:
        own = []
        for experiment, options in _combinations(grid, found.impossible):
            known |= set(flatten(experiment.settings))
            for order in _variants(grid, experiment, options):
                own.append(_attach(order, grid.init, named))
                key = repr((own[-1].options, own[-1].parent))
                unique[key] = unique[key] if key in unique and not order.generate else own[-1]
                check_count(len(unique))
        if grid.name:
            named[grid.name] = own
    found.orders = list(unique.values())
    for key in (key for grid in grids for key in grid.set if known and key not in known):
        raise unknown("setting", key, known)
    return found


def _combinations(
    grid: Grid, impossible: dict[str, str]
) -> Iterator[tuple[Experiment, dict[str, Any]]]:
    plugins = registry()
    tasks = [name for pattern in grid.task for name in _tasks(pattern)]
    axes = {"solver": grid.solver, "objective": grid.objective, "task": tasks}
    axes |= {"preset": [*grid.preset], "recipe": [*grid.recipe]}
    check_count(prod(map(len, axes.values())) * len(grid.seed))
    # A name that is misspelt stops the sweep. Only a combination can be impossible.
    for solver in grid.solver:
        plugins.solver(solver)
    for name in (name for stack in grid.objective for name in stack.split("+")):
        plugins.objectives.find(name)
    for values in product(*axes.values()):
        options = dict(zip(axes, values, strict=True))
        try:
            experiment = Experiment.named(**options)
        except UserError as error:
            impossible["{solver} with {objective} on {task}".format(**options)] = str(error)
        else:
            names = {"objective": experiment.objective, "recipe": experiment.recipe_name}
            yield experiment, options | names


def _tasks(pattern: str) -> list[str]:
    names = list(registry().tasks.offers)
    if found := matching(names, pattern):
        return found
    raise unknown("task", pattern, names)


def _variants(grid: Grid, experiment: Experiment, options: Mapping[str, Any]) -> Iterator[SweepRun]:
    owners = experiment.settings
    choices = {
        key: alternatives(owners, key, grid.set[key]) for key in grid.set if key in flatten(owners)
    }
    check_count(prod(map(len, choices.values())) * len(grid.seed))
    data = grid.data and os.path.abspath(grid.data.expanduser())  # noqa: PTH100 (keeps links)
    solver = experiment.source or options["solver"]
    for values in product(*choices.values()):
        changes = dict(sorted(zip(choices, values, strict=True)))
        experiment.with_settings(changes)  # a bad value stops the sweep before any work
        for seed in grid.seed:
            own = {**options, "solver": solver, "data": data, "seed": seed, "set": changes}
            yield SweepRun(own, None, grid.generate or grid.verifier is not None, grid.verifier)


def _attach(order: SweepRun, init: str | None, named: Mapping[str, list[SweepRun]]) -> SweepRun:
    if init is None or init not in named:
        return replace(order, options={**order.options, "init": init})
    alike = ("solver", "task", "seed")
    parents = [
        parent
        for parent in named[init]
        if all(parent.options[key] == order.options[key] for key in alike)
    ]
    if len(parents) != 1:
        raise UserError(
            f"{order.label} is to start from {init!r}, which must have exactly one run with the "
            f"same solver, task and seed. It has {len(parents)}."
        )
    return replace(order, parent=parents[0])

"""From a sweep's grids to the runs that they stand for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import filter as matching
from itertools import product
from math import prod
from operator import attrgetter
from typing import Any

from ..data.files.opening import absolute
from ..discovery.registry import registry
from ..engine.experiment import Experiment
from ..engine.plan import RunRequest
from ..errors import UserError, unknown
from ..settings import alternatives, assignments, flatten
from .grid import Grid, check_count


@dataclass(frozen=True)
class SweepRun:
    request: RunRequest
    parent: SweepRun | None = None  # a run of the same sweep that it starts from
    generate: bool = False
    verifier: str | None = None

    @property
    def label(self) -> str:
        names = "{solver} with {objective} on {task}, {preset}, seed {seed}"
        return " ".join([names.format(**vars(self.request)), *assignments(self.request.set)])

    @property
    def wave(self) -> int:
        """How many runs must finish, one after another, before it can start."""
        return self.parent.wave + 1 if self.parent else 0


def expand(grids: Sequence[Grid], precision: str = "auto") -> tuple[list[SweepRun], dict[str, str]]:
    """The runs, and the combinations that are impossible, each with the reason.

    A setting applies to the runs that have it, and must apply to at least one.
    """
    known: set[str] = set()
    impossible: dict[str, str] = {}
    named: dict[str, list[SweepRun]] = {}
    unique: dict[str, SweepRun] = {}
    for grid in grids:
        runs = []
        for experiment, names in _combinations(grid, impossible):
            known |= set(flatten(experiment.settings))
            for request in _variants(grid, experiment, RunRequest(**names, precision=precision)):
                runs.append(run := _sweep_run(request, grid, named))
                if (key := repr((run.request, run.parent))) not in unique or run.generate:
                    unique[key] = run
                check_count(len(unique))
        if grid.name:
            named[grid.name] = runs
    for key in (key for grid in grids for key in grid.set if known and key not in known):
        raise unknown("setting", key, known)
    return list(unique.values()), impossible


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
            options |= {"objective": experiment.objective, "recipe": experiment.recipe_name}
            yield experiment, options | {"solver": experiment.source or options["solver"]}


def _tasks(pattern: str) -> list[str]:
    names = list(registry().tasks.offers)
    if found := matching(names, pattern):
        return found
    raise unknown("task", pattern, names)


def _variants(grid: Grid, experiment: Experiment, request: RunRequest) -> Iterator[RunRequest]:
    owners, known = experiment.settings, flatten(experiment.settings)
    choices = {key: alternatives(owners, key, grid.set[key]) for key in grid.set if key in known}
    check_count(prod(map(len, choices.values())) * len(grid.seed))
    request = replace(request, data=grid.data and str(absolute(grid.data)))
    for values in product(*choices.values()):
        changes = dict(sorted(zip(choices, values, strict=True)))
        experiment.with_settings(changes)  # a bad value stops the sweep before any work
        yield from (replace(request, seed=seed, set=changes) for seed in grid.seed)


def _sweep_run(request: RunRequest, grid: Grid, named: Mapping[str, list[SweepRun]]) -> SweepRun:
    """A grid's `init` may be the name of an earlier grid, which then has the run's parent."""
    run = SweepRun(request, None, grid.generate or grid.verifier is not None, grid.verifier)
    if grid.init is None or grid.init not in named:
        return replace(run, request=replace(request, init=grid.init))
    key = attrgetter("solver", "task", "seed")
    parents = [parent for parent in named[grid.init] if key(parent.request) == key(request)]
    if len(parents) != 1:
        raise UserError(
            f"{run.label} is to start from {grid.init!r}, which must have exactly one run with the "
            f"same solver, task and seed. It has {len(parents)}."
        )
    return replace(run, parent=parents[0])

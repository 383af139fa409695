"""The pluggy hooks through which every task, solver and objective registers, and one for logs."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pluggy

from .plugin import Objective, Solver, Task

hookspec = pluggy.HookspecMarker("rpmbench")
hookimpl = pluggy.HookimplMarker("rpmbench")


@hookspec
def rpmbench_tasks() -> Iterable[Task]:
    """The tasks that a plugin offers."""
    return ()


@hookspec
def rpmbench_solvers() -> Iterable[Solver | type]:
    """The solvers that a plugin offers. The class of an `nn.Module` will do for one."""
    return ()


@hookspec
def rpmbench_objectives() -> Iterable[Objective]:
    """The objectives that a plugin offers."""
    return ()


@hookspec
def rpmbench_metrics(run: str, store: Path, point: Mapping[str, float | str]) -> None:
    """Called during training with each line of the run's `metrics.jsonl`."""

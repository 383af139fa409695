"""The pluggy hooks through which every task, solver and objective registers."""

from collections.abc import Iterable

import pluggy

from .interfaces import Objective, Solver, Task

hookspec = pluggy.HookspecMarker("rpmbench")
hookimpl = pluggy.HookimplMarker("rpmbench")


@hookspec
def rpmbench_tasks() -> Iterable[Task]:
    """The tasks that a plugin offers."""
    return ()


@hookspec
def rpmbench_solvers() -> Iterable[Solver]:
    """The solvers that a plugin offers."""
    return ()


@hookspec
def rpmbench_objectives() -> Iterable[Objective]:
    """The objectives that a plugin offers."""
    return ()

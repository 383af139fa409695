"""What this package registers. What needs torch is imported lazily, so `list` stays quick."""

from dataclasses import dataclass

from rpmbench import Amount, Count, Objective, Recipe, Rules, Solver, Task, TaskInfo, hookimpl

lazy from .bars import BarsGenerator
lazy from .network import RowsNetwork
lazy from .sparsity import Sparsity


@dataclass(frozen=True)
class RowsSettings:
    width: Count = 64  # so `--set solver.width=128` works, and is checked


class Rows(Solver):
    name = "rows"
    summary = "Compares the third row with the first two"
    features = frozenset({"tokens", "patterns"})  # and so it works with every objective

    def preset(self, preset, task):
        return RowsSettings(), Recipe(steps=1_000 if preset == "quick" else 10_000)

    def build(self, settings, task, needs):
        return RowsNetwork(settings.width)


@dataclass(frozen=True)
class SparseSettings:
    weight: Amount = 0.01


class Sparse(Objective):
    name = "sparse"
    summary = "Also keep the tokens sparse"

    def preset(self, preset, task):
        return SparseSettings()

    def build(self, settings, shape, task):
        return Sparsity(settings.weight)


class Bars(Task):
    name = "bars"
    summary = "Bars that grow or shrink along each row"
    info = TaskInfo("bars", ("bars",), Rules(("bar",), {"height": ("shrinks", "stays", "grows")}))

    def generators(self, settings):
        return [BarsGenerator()]


@hookimpl
def rpmbench_solvers():
    return [Rows()]


@hookimpl
def rpmbench_objectives():
    return [Sparse()]


@hookimpl
def rpmbench_tasks():
    return [Bars()]

"""Train and score any solver, with any objective, on Raven's Progressive Matrices."""

from .api.hooks import hookimpl
from .api.limits import Count, Few, Many, Width
from .api.plugin import (
    Amount,
    Augmentation,
    Needs,
    Objective,
    Objects,
    Phase,
    Preset,
    Recipe,
    Rules,
    Share,
    Solver,
    Split,
    Task,
    TaskInfo,
    TaskSettings,
)
from .errors import UserError
from .store.summaries import Result
lazy from .commands.audit import data_audit
lazy from .commands.check import check
lazy from .commands.compare import compare
lazy from .commands.data import data_export, data_import, data_show
lazy from .commands.eval import eval as eval
lazy from .commands.explain import explain
lazy from .commands.generate import generate
lazy from .commands.heatmap import heatmap
lazy from .commands.list import list as list
lazy from .commands.report import report
lazy from .commands.run import run
lazy from .commands.runs import runs
lazy from .commands.sweep import sweep
lazy from .commands.table import table
lazy from .engine.stored_run import load_solver
lazy from .reporting.labelled import load_results

# Without `eval` and `list`, which a star import would put over Python's own.
__all__ = [
    "Amount",
    "Augmentation",
    "Count",
    "Few",
    "Many",
    "Needs",
    "Objective",
    "Objects",
    "Phase",
    "Preset",
    "Recipe",
    "Result",
    "Rules",
    "Share",
    "Solver",
    "Split",
    "Task",
    "TaskInfo",
    "TaskSettings",
    "UserError",
    "Width",
    "check",
    "compare",
    "data_audit",
    "data_export",
    "data_import",
    "data_show",
    "explain",
    "generate",
    "heatmap",
    "hookimpl",
    "load_results",
    "load_solver",
    "report",
    "run",
    "runs",
    "sweep",
    "table",
]

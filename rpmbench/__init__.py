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
lazy from .commands.data import data_audit, data_export, data_import, data_show
lazy from .commands.list import list as list
lazy from .commands.results import compare, load_results, report, table
lazy from .commands.runs import runs
lazy from .commands.stored_runs import eval as eval
lazy from .commands.stored_runs import explain, generate, heatmap, load_solver
lazy from .commands.training import check, run, sweep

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

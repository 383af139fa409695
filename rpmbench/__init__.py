"""Train and score any solver, with any objective, on Raven's Progressive Matrices."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import UserError
from .hooks import hookimpl
from .interfaces import (
    Amount,
    Augmentation,
    Count,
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
from .result import Result

if TYPE_CHECKING:
    from .commands.audit import data_audit
    from .commands.check import check
    from .commands.compare import compare
    from .commands.data import data_export, data_import, data_show
    from .commands.eval import eval as eval
    from .commands.explain import explain
    from .commands.generate import generate
    from .commands.heatmap import heatmap
    from .commands.list import list as list
    from .commands.report import report
    from .commands.run import run
    from .commands.runs import runs
    from .commands.sweep import sweep
    from .commands.table import table
    from .reporting.labelled import load_results
    from .trained import load_solver

# Each is imported on first use, as most of them need torch.
_COMMANDS = (
    "check",
    "compare",
    "eval",
    "explain",
    "generate",
    "heatmap",
    "list",
    "report",
    "run",
    "runs",
    "sweep",
    "table",
)
_HOMES = {
    **{name: f"commands.{name}" for name in _COMMANDS},
    **dict.fromkeys(("data_show", "data_export", "data_import"), "commands.data"),
    "data_audit": "commands.audit",
    "load_results": "reporting.labelled",
    "load_solver": "trained",
}

# Without `eval` and `list`, which a star import would put over Python's own.
__all__ = [
    "Amount",
    "Augmentation",
    "Count",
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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rpmbench' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)

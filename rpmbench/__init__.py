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
    from .commands.data import data_export, data_import, data_show
    from .commands.eval import eval as eval
    from .commands.list import list as list
    from .commands.run import run
    from .commands.table import table

# Each command is imported on first use, as most of them need torch.
_COMMANDS = ("run", "eval", "table", "list", "data_show", "data_export", "data_import")

# Without `eval` and `list`, which a star import would put over Python's own.
__all__ = [
    "Amount",
    "Augmentation",
    "Count",
    "Needs",
    "Objective",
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
    "data_export",
    "data_import",
    "data_show",
    "hookimpl",
    "run",
    "table",
]


def __getattr__(name: str) -> Any:
    if name not in _COMMANDS:
        raise AttributeError(f"module 'rpmbench' has no attribute {name!r}")
    return getattr(import_module(f".commands.{name.partition('_')[0]}", __name__), name)

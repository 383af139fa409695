"""Train and score any solver, with any objective, on Raven's Progressive Matrices."""

from .errors import UserError
from .hooks import hookimpl
from .interfaces import (
    Amount,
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

__all__ = [
    "Amount",
    "Count",
    "Needs",
    "Objective",
    "Phase",
    "Preset",
    "Recipe",
    "Rules",
    "Share",
    "Solver",
    "Split",
    "Task",
    "TaskInfo",
    "TaskSettings",
    "UserError",
    "hookimpl",
]

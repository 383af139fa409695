"""The summary of a run or an evaluation: what the commands return, and the store's attributes."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    id: str  # of its group in the store
    run: str  # the run that did the training: `id` again, unless this is an evaluation

    # What was trained
    solver: str
    objective: str
    preset: str
    recipe: str
    seed: int
    supervision: str
    settings: dict[str, Any]  # all of them
    changed: dict[str, Any]  # those that differ from the preset
    parameters: int
    code: str  # a hash

    # On what
    train_task: str
    train_data: str  # "generated" or "files"
    train_path: str | None
    train_exported: bool
    train_fingerprint: str  # of the training and validation splits
    puzzles_seen: int
    chosen_step: int
    val_accuracy: float

    # What was scored
    task: str
    data: str  # "generated" or "files"
    path: str | None
    exported: bool  # files, but written by `data export` and so not official
    task_changed: dict[str, Any]  # its `task.*` settings, where they are not the defaults
    fingerprint: str
    split: str
    n: int
    left_out: int  # puzzles that the run had trained on
    accuracy: float  # from 0 to 1
    by_configuration: dict[str, float]
    metrics: dict[str, float]  # the objectives', such as rule accuracy

    # Recorded, but no part of the id
    seconds: float
    finished: str
    environment: dict[str, str]

    @property
    def is_evaluation(self) -> bool:
        return self.id != self.run

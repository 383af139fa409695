"""The summary of each kind of group: what the commands return, and the store's attributes.

A field that is added needs a default, which older groups then have, or a migration.
"""

from dataclasses import dataclass, field
from typing import Any, get_args

from ..api.plugin import Supervision

WHOLE = "all"  # in a breakdown, the group of every puzzle


@dataclass(frozen=True, kw_only=True)
class Result:
    """A run or an evaluation. docs/store.md describes every field."""

    id: str  # of its group in the store
    run: str  # the run that did the training: `id` again, unless this is an evaluation

    # What was trained
    solver: str
    source: str | None  # "path/to/file.py:ClassName", if the solver is not installed
    objective: str
    auxiliary: bool  # a verifier, which tables leave out
    init: str | None  # the run or file whose weights it started from
    lineage: dict[str, str] | None  # "about", "task" and "hash" of those, alike for every seed
    preset: str
    recipe: str
    seed: int
    supervision: Supervision
    settings: dict[str, Any]  # all of them
    changed: dict[str, Any]  # those that differ from the preset
    parameters: int
    code: str  # a hash
    model_code: str  # the same without the task's, and so alike across tasks
    precision: str = "auto"  # as it was asked for
    trained_in: list[str]  # the precisions of its steps: two if it was continued elsewhere
    trained_at: str  # when the run finished, to the microsecond
    signature: dict[str, Any] = field(default_factory=dict)  # of how a user's solver starts

    # On what
    train_task: str
    train_data: str  # "generated" or "files"
    train_path: str | None
    train_exported: bool
    train_fingerprint: str  # of the training and validation splits
    puzzles_seen: int
    chosen_step: int
    val_accuracy: float
    val_n: int
    val_left_out: int = 0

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
    unscored: int = 0  # puzzles whose scores were NaN, which count as wrong
    batch_dependent: bool | None = None  # whether other puzzles change a puzzle's scores, if known
    caveats: list[str] = field(default_factory=list)  # anything else that a reader must know
    accuracy: float  # from 0 to 1
    by_configuration: dict[str, float]
    metrics: dict[str, float]  # the objectives', such as rule accuracy
    # By "all", "configuration", "rule" and "component", then by group and metric: [mean, count]
    breakdown: dict[str, dict[str, dict[str, list[float]]]]

    # Recorded, but no part of the id
    seconds: float
    finished: str
    environment: dict[str, str]

    @property
    def is_evaluation(self) -> bool:
        return self.id != self.run

    @property
    def warnings(self) -> list[str]:
        """What qualifies its scores, besides the puzzles that were left out."""
        remarks = {
            "some scores were NaN, and count as wrong": self.unscored,
            "a puzzle's scores depend on the other puzzles in its batch": self.batch_dependent,
        }
        return [*(remark for remark, holds in remarks.items() if holds), *self.caveats]

    def __str__(self) -> str:
        origin = "exported files" if self.exported else self.data
        scored = "all splits" if self.split == "all" else self.split
        figures = f"{scored} {self.accuracy:.1%} of {self.n:,} puzzles"
        figures += _without(self.left_out)
        if not self.is_evaluation:
            figures = f"validation {self.val_accuracy:.1%}{_without(self.val_left_out)}, {figures}"
        configurations = self.by_configuration if len(self.by_configuration) > 1 else {}
        details = (f"  {_shares(shares)}" for shares in (configurations, self.metrics) if shares)
        notes = (f"  Note: {warning}." for warning in self.warnings)
        return "\n".join([f"{self.id}  {self.task} ({origin}): {figures}", *details, *notes])


@dataclass(frozen=True, kw_only=True)
class Generation:
    """How well a run draws its answers."""

    id: str
    run: str
    task: str
    data: str
    n: int
    left_out: int = 0  # puzzles that the run had trained on
    draws: int  # for each puzzle. Accuracy counts the first alone.
    greedy: bool
    symbolic_accuracy: float | None  # if the task has a judge
    verifier_accuracy: float | None  # if a verifier was asked for
    verifier: str | None  # its run
    distinct: dict[str, float]  # by judge: different accepted answers among a puzzle's draws
    controls: dict[str, dict[str, float]]  # by judge: its acceptance of panels that were not drawn
    seconds: float
    finished: str
    environment: dict[str, str]

    def __str__(self) -> str:
        how = "likeliest answers" if self.greedy else "answers"
        puzzles = f"{self.n:,} puzzles{_without(self.left_out)}"
        lines = [f"{self.id}  {self.task} ({self.data}): {how} drawn for {puzzles}"]
        accuracies = {"symbolic": self.symbolic_accuracy, "verifier": self.verifier_accuracy}
        for judge, controls in self.controls.items():
            lines.append(
                f"  The {judge} judge accepts {accuracies[judge]:.1%} of first draws, and "
                f"{self.distinct[judge]:.2f} distinct answers in {self.draws}."
            )
            lines.append(f"    Controls: {_shares(controls)}")
        return "\n".join(lines)


@dataclass(frozen=True, kw_only=True)
class Heatmap:
    """How alike a run's patterns are for puzzles with the same rules."""

    id: str
    run: str
    task: str
    rules: str  # of the class that was looked at
    n: int  # puzzles of that class, and as many of others
    within: float  # the mean cosine similarity of two puzzles of the class
    between: float  # of one of them and one of another class
    seconds: float
    finished: str
    environment: dict[str, str]

    def __str__(self) -> str:
        return (
            f"{self.id}  {self.task}: similarity {self.within:.2f} within a class of {self.n}, "
            f"and {self.between:.2f} with other classes\n  {self.rules}"
        )


def _without(left_out: int) -> str:
    return f" (without {left_out:,} that it trained on)" if left_out else ""


def _shares(shares: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {share:.1%}" for name, share in shares.items())


Summary = Result | Generation | Heatmap
KINDS: dict[str, type[Summary]] = {kind.__name__: kind for kind in get_args(Summary)}

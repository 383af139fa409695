"""The one training loop. It steps, validates and picks the weights; stages do the learning."""

import copy
import math
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from torch import Tensor

from ..data import Batch
from ..errors import UserError
from ..nn import Terms
from ..progress import bar
from .feed import Feed
from .learner import Learner

LOOK_EVERY = 25  # steps between looks at the loss, each of which waits for the device
VALIDATIONS = 10  # in a stage, unless that would put them under `VALIDATION_GAP` steps apart
VALIDATION_GAP = 100


class Stage(Protocol):
    """A stretch of training, by gradient descent or by anything else."""

    steps: int

    @property
    def name(self) -> str: ...

    def step(self, batch: Batch, index: int) -> Terms:
        """Learn from one batch, the stage's `index`-th. Gives the terms of the loss."""


@dataclass
class History:
    """One point for each validation, and the step whose weights were kept."""

    points: list[dict[str, float | str]] = field(default_factory=list)
    chosen_step: int = 0


class Meter:
    """Running means of the loss terms, which stay on the device until they are read."""

    def __init__(self) -> None:
        self._sums: dict[str, Tensor | float] = defaultdict(float)
        self._count = 0

    def add(self, terms: Terms) -> None:
        self._count += 1
        for name, term in terms.items():
            self._sums[name] = self._sums[name] + term.detach()

    def read(self, step: int) -> dict[str, float]:
        means = {name: float(total) / self._count for name, total in self._sums.items()}
        for name, mean in means.items():
            if not math.isfinite(mean):
                raise UserError(
                    f"The {name} loss became {'NaN' if math.isnan(mean) else 'infinite'} by step "
                    f"{step}, so nothing was stored. Try a lower train.lr."
                )
        return means


def train(
    learner: Learner, stages: Sequence[Stage], feed: Feed, validate: Callable[[], float]
) -> History:
    """Run the stages, and leave `learner` with the last one's best weights on validation."""
    history = History()
    total, step, began = sum(stage.steps for stage in stages), 0, time.perf_counter()
    best, kept, note = -math.inf, None, ""
    with bar("train") as progress:
        for stage in (stage for stage in stages if stage.steps):
            best, meter = -math.inf, Meter()
            gap = max(VALIDATION_GAP, math.ceil(stage.steps / VALIDATIONS))
            learner.train()
            for done in range(1, stage.steps + 1):
                meter.add(stage.step(feed.batch(step), done - 1))
                step += 1
                if done % gap == 0 or done == stage.steps:
                    losses = {f"loss_{name}": mean for name, mean in meter.read(step).items()}
                    accuracy, seconds = validate(), time.perf_counter() - began
                    point = {"step": step, "seconds": seconds, "val_accuracy": accuracy, **losses}
                    history.points.append({"stage": stage.name, **point})
                    if accuracy >= best:  # ties go to the later weights
                        best, history.chosen_step = accuracy, step
                        kept = copy.deepcopy(learner.state_dict())
                    meter, note = Meter(), f"  validation {accuracy:.1%}"
                elif done % LOOK_EVERY == 0:
                    meter.read(step)
                progress.update(step / total, f"step {step:,}/{total:,}{note}")
    if kept:
        learner.load_state_dict(kept)
    return history

"""The one training loop. It steps, validates, picks the weights and resumes; stages learn."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from torch import Tensor

from .. import devices
from ..data import Batch
from ..errors import DivergedError
from ..nn import Terms
from ..progress import bar, say
from .checkpoints import Checkpoints, State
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

    def state_dict(self) -> State:
        """What it needs in order to continue, beyond the learner's own state."""

    def load_state_dict(self, state: State) -> None: ...


@dataclass
class History:
    """How far training has come: a point for each validation, and the best weights so far."""

    step: int = 0
    seconds: float = 0.0
    points: list[dict[str, float | str]] = field(default_factory=list)
    chosen_step: int = 0
    chosen_accuracy: float = -math.inf
    chosen_weights: dict[str, Tensor] | None = None


@dataclass
class Meter:
    """Running means of the loss terms, which stay on the device until they are read."""

    sums: dict[str, Tensor] = field(default_factory=dict)
    count: int = 0

    def add(self, terms: Terms) -> None:
        self.count += 1
        for name, term in terms.items():
            self.sums[name] = term.detach() + self.sums.get(name, 0)

    def read(self, step: int) -> dict[str, float]:
        means = {name: float(total) / self.count for name, total in self.sums.items()}
        for name, mean in means.items():
            if not math.isfinite(mean):
                fault = "NaN" if math.isnan(mean) else "infinite"
                raise DivergedError(f"The {name} loss became {fault} by step {step}")
        return means


class Loop:
    def __init__(
        self, learner: Learner, stages: Sequence[Stage], feed: Feed, validate: Callable[[], float]
    ) -> None:
        self.history = History()
        self.earlier_seconds = 0.0  # of training that a checkpoint preserved
        self._learner = learner
        self._stages = stages
        self._feed = feed
        self._validate = validate
        self._meter = Meter()

    def train(self, checkpoints: Checkpoints) -> None:
        """Run what is left of the stages, and load the last one's best weights on validation."""
        total = sum(stage.steps for stage in self._stages)
        if state := checkpoints.latest():
            self._load_state_dict(state)
            say(f"Continuing from step {self.history.step:,} of {total:,}.")
        history, began = self.history, time.perf_counter() - self.earlier_seconds
        steps = ((stage, index) for stage in self._stages for index in range(stage.steps))
        self._learner.train()
        with bar("train") as progress:
            for stage, index in islice(steps, history.step, None):
                self._step(stage, index)
                history.seconds = time.perf_counter() - began
                if checkpoints.due:
                    checkpoints.save(history.step, self._state_dict())
                progress.update(
                    history.step / total, f"step {history.step:,}/{total:,}{self._note}"
                )
        if history.chosen_weights:
            self._learner.load_state_dict(history.chosen_weights)

    def _step(self, stage: Stage, index: int) -> None:
        history, done = self.history, index + 1
        if index == 0:
            history.chosen_accuracy = -math.inf
        self._meter.add(stage.step(self._feed.batch(history.step), index))
        history.step += 1
        gap = max(VALIDATION_GAP, math.ceil(stage.steps / VALIDATIONS))
        if done % gap == 0 or done == stage.steps:
            self._record(stage)
        elif done % LOOK_EVERY == 0:
            self._meter.read(history.step)

    def _record(self, stage: Stage) -> None:
        history = self.history
        losses = {f"loss_{name}": mean for name, mean in self._meter.read(history.step).items()}
        self._meter, accuracy = Meter(), self._validate()
        when = {"stage": stage.name, "step": history.step, "seconds": history.seconds}
        history.points.append({**when, "val_accuracy": accuracy, **losses})  # type: ignore[dict-item]
        if accuracy >= history.chosen_accuracy:  # ties go to the later weights
            history.chosen_accuracy, history.chosen_step = accuracy, history.step
            history.chosen_weights = copy.deepcopy(self._learner.state_dict())

    @property
    def _note(self) -> str:
        points = self.history.points
        return f"  validation {points[-1]['val_accuracy']:.1%}" if points else ""

    def _state_dict(self) -> State:
        return {
            "history": vars(self.history),
            "meter": vars(self._meter),
            "learner": self._learner.state_dict(),
            "stages": [stage.state_dict() for stage in self._stages],
            "feed": self._feed.state_dict(),
            "random": devices.random_state(self._feed.device),
        }

    def _load_state_dict(self, state: State) -> None:
        self.history, self._meter = History(**state["history"]), Meter(**state["meter"])
        self.earlier_seconds = self.history.seconds
        self._learner.load_state_dict(state["learner"])
        for stage, own in zip(self._stages, state["stages"], strict=True):
            stage.load_state_dict(own)
        self._feed.load_state_dict(state["feed"])
        devices.set_random_state(self._feed.device, state["random"])

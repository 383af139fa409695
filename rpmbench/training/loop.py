"""The one training loop. It steps, validates, picks the weights and resumes; stages learn."""

import copy
import math
import signal
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import Protocol

from torch import Tensor

from ..console import bar, say
from ..data import Batch
from ..errors import DivergedError
from ..nn import Terms
from ..runtime import distributed, seeding
from ..runtime.signals import deferred_stop
from .checkpoints import Checkpoints, State
from .sampler import StageSamplers
from .trainable import ModelWithObjectives

LOG_EVERY = 25  # steps between readings of the loss, each of which waits for the device
VALIDATIONS = 10  # in a stage, unless that would put them under `VALIDATION_GAP` steps apart
VALIDATION_GAP = 100

Point = dict[str, float | str]  # of the learning curves


class Stage(Protocol):
    """A stretch of training, by gradient descent or by anything else."""

    steps: int

    @property
    def puzzles(self) -> int | None:
        """The most puzzles for each configuration that it is to learn from, if there is a limit."""

    @property
    def name(self) -> str: ...

    def step(self, batch: Batch, index: int) -> Terms:
        """Learn from one batch, the stage's `index`-th. Gives scalars for the learning curves."""

    def state_dict(self) -> State:
        """What it needs in order to continue, beyond the model's own state."""

    def load_state_dict(self, state: State) -> None: ...


@dataclass
class History:
    """How far training has come: a point for each validation, and the best weights so far."""

    step: int = 0
    seconds: float = 0.0
    points: list[Point] = field(default_factory=list)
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
            self.sums[name] = term.detach().float() + self.sums.get(name, 0)

    def read(self, step: int) -> dict[str, float]:
        totals = {name: distributed.share_mean(total.clone()) for name, total in self.sums.items()}
        means = {name: float(total) / self.count for name, total in totals.items()}
        for name, mean in means.items():
            if not math.isfinite(mean):
                fault = "NaN" if math.isnan(mean) else "infinite"
                what = f"{name.removeprefix('loss_')} loss" if name.startswith("loss_") else name
                raise DivergedError(f"The {what} became {fault} by step {step}")
        return means


class Loop:
    def __init__(
        self,
        trainable: ModelWithObjectives,
        stages: Sequence[Stage],
        sampler: StageSamplers,
        validate: Callable[[], float],
        log: Callable[[Point], None] = lambda point: None,
    ) -> None:
        self.history = History()
        self.earlier_seconds = 0.0  # of training that a checkpoint preserved
        self._trainable = trainable
        self._stages = stages
        self._sampler = sampler
        self._validate = validate
        self._log = log
        self._meter = Meter()  # since the last validation
        self._recent = Meter()  # since the last line of the log

    def train(self, checkpoints: Checkpoints) -> History:
        """Run what is left of the stages, and load the last one's best weights on validation.

        It returns only if every step has run. When it is stopped, it saves and then raises.
        """
        total = sum(stage.steps for stage in self._stages)
        if state := checkpoints.latest():
            self._load_state_dict(state)
            say(f"Continuing from step {self.history.step:,} of {total:,}.")
        history, began = self.history, time.perf_counter() - self.earlier_seconds
        steps = (*zip(repeat(at), range(stage.steps)) for at, stage in enumerate(self._stages))
        self._trainable.train()
        with deferred_stop() as stop, bar("train") as progress:
            for at, index in islice(steps, history.step, None):
                self._step(self._stages[at], self._sampler.batch(at, index), index)
                history.seconds = time.perf_counter() - began
                stops = distributed.any_rank(bool(stop), self._sampler.device)
                if stops or checkpoints.due:
                    checkpoints.save(history.step, self._state_dict())
                if stops:
                    stop.append(signal.SIGTERM)  # for a rank that was sent none
                    say(f"Stopped at step {history.step:,}. The same command will continue.")
                    break
                progress.update(history.step / total, self._status(total))
        if history.chosen_weights:
            self._trainable.load_state_dict(history.chosen_weights)
        return history

    def _step(self, stage: Stage, batch: Batch, index: int) -> None:
        history, done = self.history, index + 1
        if index == 0:
            history.chosen_accuracy = -math.inf
        # So a checkpoint needs no random state, and suits any device and number of ranks.
        seed = seeding.mixed_seed(self._sampler.seed, history.step, distributed.rank())
        seeding.seed_all(self._sampler.device, seed)
        values = stage.step(batch.labelled_for(self._trainable.supervision), index)
        self._meter.add(values)
        self._recent.add(values)
        history.step += 1
        gap = max(VALIDATION_GAP, math.ceil(stage.steps / VALIDATIONS))
        validates = done % gap == 0 or done == stage.steps
        if validates or done % LOG_EVERY == 0:
            when: Point = {"stage": stage.name, "step": history.step, "seconds": history.seconds}
            recent, self._recent = self._recent.read(history.step), Meter()
            self._log({**when, **recent, **(self._record(when) if validates else {})})

    def _record(self, when: Point) -> Point:
        history = self.history
        means = self._meter.read(history.step)
        self._meter, accuracy = Meter(), self._validate()
        history.points.append({**when, "val_accuracy": accuracy, **means})
        if accuracy >= history.chosen_accuracy or self._trainable.keeps_last:  # the later wins ties
            history.chosen_accuracy, history.chosen_step = accuracy, history.step
            history.chosen_weights = copy.deepcopy(self._trainable.state_dict())
        return {"val_accuracy": accuracy}

    def _status(self, total: int) -> str:
        step, points = f"step {self.history.step:,}/{total:,}", self.history.points
        return f"{step}  validation {points[-1]['val_accuracy']:.1%}" if points else step

    def _state_dict(self) -> State:
        return {
            "history": vars(self.history),
            "meter": vars(self._meter),
            "weights": self._trainable.state_dict(),
            "stages": [stage.state_dict() for stage in self._stages],
            "sampler": self._sampler.state_dict(),
        }

    def _load_state_dict(self, state: State) -> None:
        self.history, self._meter = History(**state["history"]), Meter(**state["meter"])
        self.earlier_seconds = self.history.seconds
        self._trainable.load_state_dict(state["weights"])
        for stage, own in zip(self._stages, state["stages"], strict=True):
            stage.load_state_dict(own)
        self._sampler.load_state_dict(state["sampler"])

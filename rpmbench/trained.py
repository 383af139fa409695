"""A stored run, brought back to life."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch
import xarray as xr

from . import records
from .data import Dataset, open_dataset
from .data.files import absolute
from .errors import UserError
from .experiment import Experiment
from .interfaces import PathLike, Task, TaskSettings
from .nn import unwrapped
from .progress import say
from .result import Result
from .store import DEFAULT, Store
from .training import Learner


@dataclass(frozen=True)
class Trained:
    result: Result
    experiment: Experiment
    stored: xr.Dataset  # its `model` group

    @classmethod
    def open(cls, store: Store, run: str | Result) -> Self:
        """`run` may also name anything that was made from a run, such as an evaluation."""
        result = store.find_run(run if isinstance(run, str) else run.id)
        return cls(result, Experiment.of(result), store.load(result.id, "model"))

    @cached_property
    def learner(self) -> Learner:
        """On the CPU, in evaluation mode."""
        learner = self._built[0]
        records.load_weights(learner, records.weights(self.stored), f"run {self.result.id}")
        if self.code != self.result.code:
            say(f"The code has changed since run {self.result.id} was trained. Using today's.")
        return learner.eval()

    @cached_property
    def code(self) -> str:
        """The hash of the code that trained it, and of today's if that differs."""
        then, now = self.result.code, self._built[1]
        return now if now == then else f"{then}, scored with {now}"

    @cached_property
    def _built(self) -> tuple[Learner, str]:
        with torch.random.fork_rng(devices=[]):
            return self.experiment.build(self.result.seed), self.experiment.code()

    def target(
        self, task: Task | None, data: PathLike | None
    ) -> tuple[Task, TaskSettings, PathLike | None]:
        """The task, its settings and the files to show it. Given neither, they are its own."""
        result, own_task, own = self.result, self.experiment.task, self.experiment.settings["task"]
        if task is None and data is None:
            data = result.path
        task = task or own_task
        if task.info.family != own_task.info.family:
            raise UserError(
                f"Run {result.id} learned {result.task}, so it can be scored on the "
                f"{own_task.info.family} family only, not on {task.name}."
            )
        usual = task.settings if data is None else task.settings.whole()
        # The run's own sizes and seed carry over to generated puzzles, or to the very same files.
        alike = result.path == (None if data is None else str(absolute(data)))
        return task, own if alike and type(own) is type(usual) else usual, data

    def test_data(self) -> Dataset:
        """The very puzzles that it was scored on."""
        task, settings = self.experiment.task, self.experiment.settings["task"]
        dataset = open_dataset(
            task, settings, self.result.path, self.learner.model.pixels, ["test"]
        )
        if dataset.fingerprint("test") != self.result.fingerprint:
            origin = f"in {self.result.path}" if self.result.path else f"of {task.name}"
            raise UserError(f"The test puzzles {origin} have changed since run {self.result.id}.")
        return dataset

    @property
    def trained_on(self) -> Any:
        """The context key of every puzzle that its weights have learned from."""
        return self.stored["trained_on"].values


def load_solver(run: str | Result, *, store: PathLike = DEFAULT) -> torch.nn.Module:
    """A run's trained module, from panels to scores: on the CPU, and in evaluation mode."""
    return unwrapped(Trained.open(Store(store), run).learner.model)

"""One run, worked out as far as its id, with nothing trained or written yet."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from ..api.plugin import SPLITS, SUPERVISIONS, PathLike, Supervision
from ..console import say
from ..data import Batch, Splits, open_splits
from ..errors import UserError, check_range
from ..hashing import digest, is_ours
from ..runtime import devices
from ..settings import assignments, flatten
from ..store.store import Store
from ..store.summaries import Result
from ..training import ModelWithObjectives
from . import probe
from .experiment import Experiment
from .initial_weights import InitialWeights
from .signature import Signature, signature_of

PRESET_NOTES = {"quick": " (the small model and budget)", "paper": " (meant for a GPU)"}


@dataclass(frozen=True)
class RunPlan:
    experiment: Experiment
    seed: int
    precision: str  # as it was asked for
    device: torch.device
    trainable: ModelWithObjectives
    dataset: Splits
    start: InitialWeights | None
    code: str  # these three are read now, as the files may be edited during the run
    model_code: str
    user_files: dict[Path, bytes]
    _signature: Signature = field(default_factory=dict)

    @classmethod
    def prepare(
        cls,
        solver: str,
        objective: str,
        task: str,
        store: Store,
        *,
        data: PathLike | None,
        preset: str,
        seed: int,
        init: PathLike | Result | None,
        set: Mapping[str, Any] | None,
        recipe: str,
        precision: str,
        device: torch.device,
        steps: int | None = None,
        open_data: Callable[..., Splits] = open_splits,
    ) -> Self:
        experiment = Experiment.named(solver, objective, task, preset, recipe)
        if data is not None:
            experiment = experiment.on_files()
        budget = {} if steps is None else {"train.steps": steps}
        if budget and "train.steps" in (set or {}):
            raise UserError("--steps and --set train.steps are the same setting. Give only one.")
        experiment = experiment.with_settings({**(set or {}), **budget})
        seed = operator.index(seed)  # it may be numpy's
        check_range("--seed", seed, 0, 2**63 - 1)

        trainable = experiment.build(seed)
        codes = experiment.code(), experiment.model_code(), experiment.user_files()
        start = None if init is None else InitialWeights.find(init, store, trainable.model.pixels)
        if start:
            start.load_into(trainable)
        objects = experiment.needs.supervision == "attributes"
        if objects and experiment.recipe.augment:
            raise UserError("Augmentation would spoil the object labels. Add --set train.augment=")
        settings, pixels = experiment.settings["task"], trainable.model.pixels
        dataset = open_data(experiment.task, settings, data, pixels, SPLITS, objects)
        dataset.check_finite("val", "test")
        return cls(experiment, seed, precision, device, trainable, dataset, start, *codes)

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The fields of its `Result` that say what is trained."""
        experiment = self.experiment
        return {
            "solver": experiment.solver.name,
            "objective": experiment.objective,
            "preset": experiment.preset,
            "recipe": experiment.recipe_name,
            "seed": self.seed,
            "settings": flatten(experiment.settings),
            "train_task": experiment.task.name,
            "train_fingerprint": self.dataset.fingerprint("train", "val"),
        }

    @cached_property
    def stem(self) -> str:
        """The part of its id that stands for the experiment, whatever the code."""
        start = self.start and self.start.key
        asked = [] if self.precision == "auto" else [self.precision]
        return digest(self.definition, self.dataset.fingerprint("test"), start, *asked)[:10]

    @property
    def id(self) -> str:
        return f"{self.stem}-{self.code}"

    @property
    def supervision(self) -> Supervision:
        inherited = self.start.supervision if self.start else "answers"
        return max(self.experiment.needs.supervision, inherited, key=SUPERVISIONS.index)

    @cached_property
    def probe_images(self) -> torch.Tensor:
        val = self.dataset["val"]
        return val.take(val.sample(probe.PUZZLES), self.device).images

    def signature(self, probe_images: torch.Tensor) -> Signature:
        """It is worked out once. The images may be a stored copy of `self.probe_images`."""
        if not self._signature:
            self._signature.update(self.sign(probe_images))
        return self._signature

    def sign(self, probe_images: torch.Tensor) -> Signature:
        """With seed 0 whatever its own is, so that the seeds of an experiment can be compared."""
        if self.experiment.is_built_in:
            return {}
        trainable, trains = self.experiment.build(0), self.experiment.recipe.steps > 0
        return signature_of(trainable.to(self.device), self._first_batch(probe_images), trains)

    def _first_batch(self, images: torch.Tensor) -> Batch:
        """Drawing puzzles takes seconds to start, so these images stand in where they can."""
        experiment, puzzles = self.experiment, self.dataset["train"]
        places = np.arange(min(experiment.recipe.batch, experiment.recipe.micro_batch))
        own_task = not all(map(is_ours, experiment.task.modules))  # whose drawing is on trial too
        if own_task or experiment.needs.supervision == "attributes":
            return puzzles.take(places % len(puzzles), self.device)
        classes, rules = puzzles.classes(places % len(puzzles)), experiment.task.info.rules
        shape = (len(rules.slots), len(rules.factors)) if rules else (0, 0)
        return Batch(
            images=images[torch.as_tensor(places % len(images))],
            answer=torch.as_tensor(places % 8),
            rules=torch.as_tensor(classes[:, 1:]).reshape(len(places), *shape),
            configuration=torch.as_tensor(classes[:, 0]),
            number=torch.as_tensor(places),
        ).map(lambda tensor: tensor.to(self.device))

    def announce(self, id: str) -> None:
        experiment, trainable, device = self.experiment, self.trainable, self.device
        solver, plan = experiment.solver, experiment.recipe
        extra = count_weights(trainable.objectives)
        facts = {
            "data": self.dataset.describe(),
            "preset": f"{experiment.preset}{PRESET_NOTES.get(experiment.preset, '')}: "
            f"{plan.steps:,} steps of {plan.batch} puzzles at {trainable.model.pixels} pixels",
            "changed": " ".join(assignments(experiment.changed)),
            "init": self.start and self.start.origin,
            "device": f"{device.type} ({devices.hardware(device)}), {trainable.precision}",
            "parameters": f"{count_weights(trainable.model):,}"
            + (f", and {extra:,} in {experiment.objective}" if extra else ""),
        }
        combination = f"{solver.name} with {experiment.objective} on {experiment.task.name}"
        say(f"Run {id}: {combination}, seed {self.seed}")
        parts = (solver, *experiment.stack)
        departures = [
            ("departs", text) for part in parts for text in part.departures(experiment.preset)
        ]
        for name, fact in [*facts.items(), *departures]:
            if fact:
                say(f"  {name:<11}{fact}")


def count_weights(module: torch.nn.Module) -> int:
    return sum(weight.numel() for weight in module.parameters())

"""One run, worked out as far as its id, with nothing trained or written yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..api.limits import LARGEST_SEED
from ..api.plugin import SPLITS
from ..data import Batch, Splits
from ..errors import UserError, check_range
from ..filesystem import PathLike
from ..hashing import digest, is_ours
from ..settings import flatten
from ..store import Result, Store
from . import probe
from .experiment import Experiment
from .initial_weights import InitialWeights
from .signature import Signature, signature_of


@dataclass(frozen=True)
class RunRequest:
    """The options of `rpmbench.run` that say which run is meant."""

    solver: str
    objective: str
    task: str
    preset: str = "quick"
    recipe: str = "own"
    data: PathLike | None = None
    seed: int = 0
    set: Mapping[str, Any] = field(default_factory=dict)
    init: PathLike | Result | None = None
    precision: str = "auto"

    def experiment(self) -> Experiment:
        check_range("--seed", self.seed, 0, LARGEST_SEED)
        names = self.solver, self.objective, self.task, self.preset, self.recipe
        return Experiment.named(*names, self.data).with_settings(self.set)


class RunPlan:
    """A request with its data opened and its code hashed. It holds no model."""

    def __init__(
        self,
        request: RunRequest,
        experiment: Experiment,
        pixels: int,
        store: Store,
        device: torch.device,
        open_data: Callable[..., Splits],
    ) -> None:
        self.request, self.experiment, self.device = request, experiment, device
        # These are read now, as the files may be edited during the run.
        self.code, self.model_code = experiment.code(), experiment.model_code()
        self.user_files = experiment.user_files()
        init = request.init
        self.initial = None if init is None else InitialWeights.find(init, store, pixels)
        objects = experiment.needs.supervision == "attributes"
        if objects and experiment.recipe.augment:
            raise UserError("Augmentation would spoil the object labels. Add --set train.augment=")
        settings = experiment.settings["task"]
        self.splits = open_data(experiment.task, settings, request.data, pixels, SPLITS, objects)
        self.splits.check_finite("val", "test")
        self._signature: Signature = {}

    @cached_property
    def definition(self) -> dict[str, Any]:
        """The fields of its `Result` that say what is trained."""
        experiment = self.experiment
        return {
            "solver": experiment.solver.name,
            "objective": experiment.objective,
            "preset": experiment.preset,
            "recipe": experiment.recipe_name,
            "seed": self.request.seed,
            "settings": flatten(experiment.settings),
            "train_task": experiment.task.name,
            "train_fingerprint": self.splits.fingerprint("train", "val"),
        }

    @cached_property
    def stem(self) -> str:
        """The part of its id that stands for the experiment, whatever the code."""
        initial = self.initial and self.initial.key
        asked = [] if self.request.precision == "auto" else [self.request.precision]
        return digest(self.definition, self.splits.fingerprint("test"), initial, *asked)[:10]

    @property
    def id(self) -> str:
        return f"{self.stem}-{self.code}"

    @cached_property
    def probe_images(self) -> torch.Tensor:
        val = self.splits["val"]
        return val.take(val.sample(probe.PUZZLES), self.device).images

    def signature(self, probe_images: torch.Tensor) -> Signature:
        """It is worked out once. The images may be a stored copy of `self.probe_images`."""
        self._signature = self._signature or self.sign(probe_images)
        return self._signature

    def sign(self, probe_images: torch.Tensor) -> Signature:
        """With seed 0 whatever its own is, so that the seeds of an experiment can be compared."""
        if self.experiment.is_built_in:
            return {}
        trainable, trains = self.experiment.build(0), self.experiment.recipe.steps > 0
        return signature_of(trainable.to(self.device), self._first_batch(probe_images), trains)

    def _first_batch(self, images: torch.Tensor) -> Batch:
        """Drawing puzzles takes seconds to start, so these images stand in where they can."""
        experiment, puzzles = self.experiment, self.splits["train"]
        places = np.arange(min(experiment.recipe.batch, experiment.recipe.micro_batch))
        own_task = not all(
            map(is_ours, experiment.task.modules)
        )  # whose drawing must be probed too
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

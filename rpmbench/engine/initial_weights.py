"""`--init`: the weights that a run starts from, and all that they have already learned from."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor, nn

from ..api.plugin import Supervision
from ..errors import UserError
from ..filesystem import PathLike, os_errors
from ..hashing import digest
from ..nn import unwrapped
from ..settings import assignments
from ..store import Result, Store, records
from ..training import ModelWithObjectives
from .probe import misfit

SUFFIXES = (".safetensors", ".pt", ".pth")
TRAINED_ON = "rpmbench.trained_on"  # beside the weights of a run that could not be scored


@dataclass(frozen=True)
class InitialWeights:
    origin: str  # a run's id, or a file's path
    key: str  # for the id of the run that starts from it
    lineage: dict[str, str]  # for tables: the same for every seed of one experiment
    weights: dict[str, Tensor]
    supervision: Supervision = "answers"
    puzzles_seen: int = 0
    trained_on: Tensor = field(default_factory=lambda: torch.empty(0, dtype=torch.int64))

    @classmethod
    def find(cls, init: PathLike | Result, store: Store, pixels: int) -> Self:
        """For a solver that takes panels of this size."""
        path = Path(init := init.id if isinstance(init, Result) else init).expanduser()
        is_file = path.suffix or path.is_file() or len(path.parts) > 1
        return cls._of_file(path.absolute()) if is_file else cls._of_run(str(init), store, pixels)

    @classmethod
    def _of_run(cls, name: str, store: Store, pixels: int) -> Self:
        run = store.find_run(name)
        stored = store.load(run.id, "model")
        changes = " ".join(assignments(dict(sorted(run.changed.items()))))
        earlier = f"itself started from {run.lineage['about']}" if run.lineage else ""
        data = "exported files" if run.train_exported else run.train_data
        then = store.load(run.id, "test", ["answer"]).attrs.get("pixels", pixels)
        resized = f"at {then} pixels, so its puzzles cannot be left out" if then != pixels else ""
        facts = ", ".join(filter(None, [run.preset, data, changes, resized, earlier]))
        lineage = {
            "about": f"{run.solver} with {run.objective} ({facts})",
            "task": run.train_task,
            "hash": digest(run.settings, run.code, run.train_fingerprint, run.lineage)[:6],
        }
        weights, seen = records.weights(stored), records.trained_on(stored)
        return cls(run.id, run.id, lineage, weights, run.supervision, run.puzzles_seen, seen)

    @classmethod
    def _of_file(cls, path: Path) -> Self:
        if path.suffix not in SUFFIXES:
            raise UserError(f"--init takes a run's id, or a file ending in {', '.join(SUFFIXES)}.")
        advice = "Save the module's state_dict(), and nothing else."
        try:
            with os_errors(f"Cannot read --init {path}"):
                key = digest(path.read_bytes())
                if path.suffix == ".safetensors":
                    weights = safetensors.torch.load_file(path)
                else:
                    weights = torch.load(path, map_location="cpu", weights_only=True)
        except safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError:
            fault = "is damaged, or holds more than tensors"
            raise UserError(f"--init {path} {fault}. {advice}") from None
        if not isinstance(weights, Mapping) or not all(map(torch.is_tensor, weights.values())):
            raise UserError(f"--init {path} does not map names to tensors. {advice}")
        about = f"the weights in {path.name}, whose training is unknown"
        found = cls(str(path), key, {"about": about, "task": "", "hash": key[:6]}, dict(weights))
        return replace(found, trained_on=found.weights.pop(TRAINED_ON, found.trained_on))

    def load_into(self, trainable: ModelWithObjectives) -> None:
        """The solver's weights must all be there. An objective that has none starts afresh."""
        own = unwrapped(trainable.model)
        if set(self.weights) == set(own.state_dict()) or not (solver := self._under("model.")):
            self._load(own, self.weights)
            return
        self._load(trainable.model, solver)
        for name, objective in trainable.objectives.items():
            if weights := self._under(f"objectives.{name}."):
                self._load(objective, weights)

    def _under(self, prefix: str) -> dict[str, Tensor]:
        names = (name for name in self.weights if name.startswith(prefix))
        return {name.removeprefix(prefix): self.weights[name] for name in names}

    def _load(self, module: nn.Module, weights: Mapping[str, Tensor]) -> None:
        if reason := misfit(module, weights):
            raise UserError(f"Cannot start from --init {self.origin}: {reason}.")

"""The learned judge: a run of its own, whose objective can tell if a panel fits the rules."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..data import Batch, resize
from ..discovery.registry import registry
from ..errors import UserError
from ..nn import TokenNetwork, Verifier
from ..store import Result
from .plan import RunRequest
from .run import execute
from .stored_run import StoredRun

TRAIN = "Use --verifier train."


@dataclass(frozen=True)
class LearnedJudge:
    network: TokenNetwork
    verifier: Verifier

    @classmethod
    def of(cls, judging: StoredRun, judged: StoredRun) -> LearnedJudge:
        name, family = judging.result.id, judged.experiment.task.info.family
        verifiers = [part for part in judging.trainable.stack if isinstance(part, Verifier)]
        if not verifiers:
            raise UserError(f"Run {name} did not learn the rules, so it cannot verify. {TRAIN}")
        if name == judged.result.id:
            raise UserError(f"Run {name} cannot verify its own answers. {TRAIN}")
        if judging.experiment.task.info.family != family:
            raise UserError(f"Run {name} did not learn a task of the {family} family. {TRAIN}")
        return cls(judging.trainable.network, verifiers[0])

    def __call__(self, batch: Batch, candidates: Tensor) -> Tensor:
        images = torch.cat([batch.images[:, :8], (candidates * 255).round().byte()], dim=1)
        tokens = self.network.encode(resize(images, self.network.pixels) / 255)[0]
        context, options = tokens[:, :8], tokens[:, 8:]
        # A network that contrasts its first eight options gets the real ones there.
        real = self.network.encode(resize(batch.images[:, 8:], self.network.pixels) / 255)[0]
        reading = self.network.reason(context, torch.cat([real, options], dim=1))
        return self.verifier.accepts(reading, batch.rules)[:, 8:]


def open_verifier(name: str | Result, judged: StoredRun) -> StoredRun:
    """With "train", a new one: on the same puzzles, with the same preset, seed and budget."""
    store, device, result = judged.store, judged.device, judged.result
    if name != "train":
        return StoredRun.open(store, name, device)
    objective = next((plugin for plugin in registry().objectives if plugin.verifies_with), None)
    if objective is None or objective.verifies_with is None:
        raise UserError("No installed objective trains a verifier.")
    carried = (key for key in result.changed if key.startswith("task.") or key == "train.steps")
    request = RunRequest(
        solver=objective.verifies_with,
        objective=objective.name,
        task=result.train_task,
        data=result.train_path,
        preset=result.preset,
        seed=result.seed,
        set={key: result.changed[key] for key in carried},
    )
    return StoredRun.open(store, execute(request, store, device), device)

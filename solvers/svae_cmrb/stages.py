"""Its training: the classifier and then the VAEs by gradient descent, and then the maps."""

from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F

from rpmbench import Phase, Recipe
from rpmbench.data import Batch
from rpmbench.nn import Terms
from rpmbench.training import GradientStage, ModelWithObjectives, Stage, State

from .cells import LAYOUTS, spans
from .crops import CropSampler
from .model import SvaeModel
from .perception import WITNESSES

CLASSIFIER_SHARE, MAP_SHARE = 0.1, 0.15  # of the steps; the VAEs have the rest


class PartLoss(ModelWithObjectives):
    """Has a loss for one of the model's parts, in place of a choice loss."""

    def __init__(self, trainable: ModelWithObjectives) -> None:
        super().__init__(trainable.model, {}, precision=trainable.precision)
        self.static = True
        # On the device, so that a replayed step follows it.
        self.step = torch.zeros((), device=next(self.parameters()).device)

    @property
    def solver(self) -> SvaeModel:
        return cast(SvaeModel, self.model)


class ClassifierLoss(PartLoss):
    def losses(self, batch: Batch, phase: Phase) -> Terms:
        classifier = self.solver.perception.classifier
        assert classifier is not None, "there is no such stage with one configuration"
        logits = classifier(batch.images[:, :WITNESSES].flatten(0, 1) / 255).float()
        return {
            "configuration": F.cross_entropy(
                logits, batch.configuration.repeat_interleave(WITNESSES)
            )
        }


class VaeLoss(PartLoss):
    def __init__(self, trainable: ModelWithObjectives) -> None:
        super().__init__(trainable)
        perception = self.solver.perception
        self._samplers = [
            CropSampler(perception, name, self.step.device) for name in perception.vaes
        ]

    def losses(self, batch: Batch, phase: Phase) -> Terms:
        settings, terms = self.solver.settings, Terms()
        for sampler in self._samplers:
            crops, objects, genuine = sampler(batch, settings.crops)
            vae = sampler.vae
            statistics = {buffer: buffer.clone() for buffer in vae.buffers()}
            for name, term in vae.losses(crops, objects, settings.decoded, self.step).items():
                terms[name] = genuine * term + terms.get(name, 0)
            for buffer, before in statistics.items():  # BatchNorm learns nothing from stand-ins
                buffer.data.copy_(buffer.where(genuine, before))
        return terms


class PartStage(GradientStage):
    def __init__(self, name: str, loss: PartLoss, recipe: Recipe, steps: int, puzzles: int) -> None:
        super().__init__(loss, recipe, "base", steps, recipe.lr)
        self.name, self.puzzles, self._loss = name, puzzles, loss

    def step(self, batch: Batch, index: int) -> Terms:
        self._loss.step.fill_(index)
        return super().step(batch, index)


@dataclass
class MapLearning:
    """From what the VAEs read in the context and the answer. It uses no other label."""

    model: SvaeModel
    steps: int
    puzzles: int
    name: str = "maps"

    @torch.no_grad()
    def step(self, batch: Batch, index: int) -> Terms:
        perception = self.model.perception
        rows = torch.arange(len(batch), device=batch.answer.device)
        complete = torch.cat([batch.images[:, :8], batch.images[rows, 8 + batch.answer, None]], 1)
        read = perception.eval()(complete / 255)
        perception.train()
        # In a grid an attribute may be noise, so single objects teach these maps if there are any.
        sizes = {len(part.corners) for name in perception.configurations for part in LAYOUTS[name]}
        solved = [
            outcome
            for name, objects in read
            for part, span in spans(name)
            for outcome in self.model.reasoner.learn(
                objects[:, span].tolist(), attributes=len(part.corners) == min(sizes)
            )
        ]
        return {
            "sequences_solved": torch.tensor(sum(solved) / max(1, len(solved)), device=rows.device)
        }

    def state_dict(self) -> State:
        return {}  # the maps are the model's

    def load_state_dict(self, state: State) -> None:
        pass


def stages(trainable: ModelWithObjectives, recipe: Recipe) -> list[Stage]:
    model = cast(SvaeModel, trainable.model)
    settings = model.settings
    classifying = round(recipe.steps * CLASSIFIER_SHARE) if model.perception.classifier else 0
    mapping = round(recipe.steps * MAP_SHARE) if model.reasoner.learned else 0
    reading = recipe.steps - classifying - mapping
    return [
        PartStage(
            "classifier",
            ClassifierLoss(trainable),
            recipe,
            classifying,
            settings.classifier_puzzles,
        ),
        PartStage("vae", VaeLoss(trainable), recipe, reading, settings.vae_puzzles),
        MapLearning(model, mapping, settings.map_puzzles),
    ]

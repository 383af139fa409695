"""A solver's model and a stack of objectives, as one module with one forward pass."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Final, cast

import torch
from torch import Tensor, nn

from ..api.plugin import Phase, Recipe, Supervision, most_supervision
from ..data import Batch
from ..errors import UserError
from ..nn import (
    Artist,
    FixedEncoder,
    Model,
    ObjectiveModule,
    Pass,
    Reading,
    Terms,
    TokenNetwork,
    frozen_statistics,
)
from ..runtime.devices import Precision
from .gradient import GradientStage
from .sampler import Encode

UNDECLARED = (
    "batch.rules and batch.objects are None unless the objective {} declares that it learns from "
    'them, with needs = Needs(supervision="rules") or "attributes".'
)
# The harness's own names among a split's figures and the curves, which no objective may replace.
RESERVED = {
    *("accuracy", "correct", "scores", "answer", "rules", "configuration", "number", "context"),
    *("puzzle", "option", "slot", "factor", "stage", "step", "seconds", "val_accuracy"),
}


class ModelWithObjectives(nn.Module):
    """`supervision` is what "solver" and each objective have declared. The default is answers."""

    def __init__(
        self,
        model: Model,
        objectives: Mapping[str, ObjectiveModule],
        supervision: Mapping[str, Supervision] | None = None,
        precision: Precision = "fp32",  # of training; scoring is always in fp32
    ) -> None:
        super().__init__()
        self._declared = dict(supervision or {})
        self.supervision = most_supervision(*self._declared.values())
        self.model = model
        self.objectives = nn.ModuleDict(objectives)
        self.stack = list(objectives.values())
        parts: list[Model | ObjectiveModule] = [model, *self.stack]
        self.refines = any(part.refines for part in parts)
        self.static = all(part.static for part in parts)
        self.keeps_last = any(objective.keeps_last for objective in self.stack)
        self.precision: Final = precision
        for objective in self.stack:
            self.network.noise = max(self.network.noise, objective.noise)

    @property
    def network(self) -> TokenNetwork:
        """The model, which is a token network if there is any objective."""
        return cast(TokenNetwork, self.model)

    @property
    def encoder_ahead(self) -> Encode | None:
        """What the sampler is to make of the images, if the model leaves that to it."""
        encoder = getattr(self.model, "encoder", None)
        return encoder.read if isinstance(encoder, FixedEncoder) else None

    def forward(self, batch: Batch, phase: Phase) -> Terms:
        """The terms of the loss."""
        if self.precision == "fp32":
            return self.losses(batch, phase)
        # Without the cache of cast weights, which a CUDA graph cannot keep.
        with torch.autocast(batch.images.device.type, torch.bfloat16, cache_enabled=False):
            return self.losses(batch, phase)

    def gradient_stages(self, recipe: Recipe) -> list[GradientStage]:
        """A `base` stage, and then a `refine` stage if any part has that phase."""
        base = round(recipe.steps * recipe.refine_from) if self.refines else recipe.steps
        phases: dict[Phase, tuple[int, float]] = {
            "base": (base, recipe.lr),
            "refine": (recipe.steps - base, recipe.refine_lr),
        }
        return [
            GradientStage(self, recipe, phase, steps, lr)
            for phase, (steps, lr) in phases.items()
            if steps
        ]

    def frozen(self, phase: Phase, step: int, steps: int) -> list[nn.Parameter]:
        return [*part.frozen(self.network, phase, step, steps) for part in self.stack]

    @torch.no_grad()
    def after_step(self, phase: Phase) -> Terms:
        return self._gathered({}, lambda name, objective: objective.after_step(phase))

    def artist(self) -> Artist | None:
        artists = (self.model.artist(), *(part.artist(self.network) for part in self.stack))
        return next((artist for artist in artists if artist is not None), None)

    def assess(self, batch: Batch) -> tuple[Tensor, Terms]:
        """The scores, which come from the panels alone, and the objectives' metrics."""
        if not self.stack:
            return _checked(self.model(batch.panels), batch), {}
        seen = self._shared_pass(batch, None)
        metrics = self._gathered({}, lambda name, part: part.metrics(self._shown_to(name, seen)))
        return _checked(seen.reading.scores, batch), metrics

    def losses(self, batch: Batch, phase: Phase) -> Terms:
        """A stage that trains for something else than the choice overrides this."""
        if not isinstance(self.model, TokenNetwork):
            reading = Reading(_checked(self.model(batch.panels), batch))
            return self.model.choice_loss(reading, batch.answer, phase)
        seen = self._shared_pass(batch, phase)
        choice = self.model.choice_loss(seen.reading, batch.answer, phase)
        if not isinstance(choice, Mapping):
            raise UserError('A token network\'s choice_loss must return a dict: {"choice": loss}.')
        return self._gathered(
            choice, lambda name, part: part.losses(self.network, self._shown_to(name, seen), phase)
        )

    def _gathered(self, first: Terms, ask: Callable[[str, ObjectiveModule], Terms]) -> Terms:
        """`first`, and every objective's terms. A name that is taken gets its owner's in front."""
        terms = dict(first)
        for owner, objective in zip(self.objectives, self.stack, strict=True):
            try:
                own = ask(owner, objective)
            except (TypeError, AttributeError) as error:
                if "NoneType" in str(error):
                    error.add_note(UNDECLARED.format(owner))
                raise
            for name, term in own.items():
                while name in terms or name in RESERVED:
                    name = f"{owner}_{name}"
                terms[name] = term
        return terms

    def _shown_to(self, objective: str, seen: Pass) -> Pass:
        supervision = self._declared.get(objective, "answers")
        return replace(seen, batch=seen.batch.labelled_for(supervision))

    def _shared_pass(self, batch: Batch, phase: Phase | None) -> Pass:
        network = self.network
        tokens, spare = (
            network.encode(batch.panels) if batch.tokens is None else (batch.tokens, None)
        )
        offers = [part.invent(tokens[:, :8], phase) for part in self.stack] if phase else []
        invented = [options.to(tokens.dtype) for options in offers if options is not None]
        shown = network.disturb(torch.cat([tokens, *invented], dim=1) if invented else tokens)
        with frozen_statistics(network) if invented else nullcontext():
            return Pass(batch, tokens, network.reason(shown[:, :8], shown[:, 8:]), spare)


def _checked(scores: Tensor, batch: Batch) -> Tensor:
    found = tuple(scores.shape) if isinstance(scores, Tensor) else type(scores).__name__
    if found != (len(batch), 8):
        raise UserError(f"The solver must give scores of shape {len(batch), 8}, not {found}.")
    return scores

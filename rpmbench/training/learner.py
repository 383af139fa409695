"""A solver's model and a stack of objectives, as one module with one forward pass."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import Tensor, nn

from ..data import Batch
from ..devices import Precision
from ..interfaces import Phase
from ..nn import Model, ObjectiveModule, Pass, Reading, Terms, TokenNetwork


class Learner(nn.Module):
    def __init__(self, model: Model, objectives: Mapping[str, ObjectiveModule]) -> None:
        super().__init__()
        self.model = model
        self.objectives = nn.ModuleDict(objectives)
        self._stack = list(objectives.values())
        parts: list[Model | ObjectiveModule] = [model, *self._stack]
        self.refines = any(part.refines for part in parts)
        self.static = all(part.static for part in parts)
        self.precision: Precision = "fp32"  # of training

    def forward(self, batch: Batch, phase: Phase) -> Terms:
        """The terms of the loss."""
        if self.precision == "fp32":
            return self._losses(batch, phase)
        # Without the cache of cast weights, which a CUDA graph cannot keep.
        with torch.autocast(batch.images.device.type, torch.bfloat16, cache_enabled=False):
            return self._losses(batch, phase)

    def assess(self, batch: Batch) -> tuple[Tensor, Terms]:
        """The scores, which come from the panels alone, and the objectives' metrics."""
        if not self._stack:
            return self.model(batch.panels), {}
        seen = self._look(batch)
        metrics: Terms = {}
        for objective in self._stack:
            metrics |= objective.metrics(seen)
        return seen.reading.scores, metrics

    @property
    def _network(self) -> TokenNetwork:
        return cast(TokenNetwork, self.model)

    def _losses(self, batch: Batch, phase: Phase) -> Terms:
        if not self._stack:
            return self.model.choice_loss(Reading(self.model(batch.panels)), batch.answer, phase)
        seen = self._look(batch)
        terms = self.model.choice_loss(seen.reading, batch.answer, phase)
        for objective in self._stack:
            terms |= objective.losses(self._network, seen, phase)
        return terms

    def _look(self, batch: Batch) -> Pass:
        tokens = self._network.encode(batch.panels)
        return Pass(batch, tokens, self._network.reason(tokens[:, :8], tokens[:, 8:]))

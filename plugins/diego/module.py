"""DIEGO's loss and rule accuracy. Pattern slot l of the answer stands for rule slot l."""

import torch
from torch import Tensor, nn

from rpmbench import Phase, Rules
from rpmbench.nn import ObjectiveModule, Pass, Terms, TokenNetwork, TokenShape, without_autocast

from .dictionaries import DICTIONARIES
from .settings import DiegoSettings


class DiegoModule(ObjectiveModule):
    static = True

    def __init__(self, settings: DiegoSettings, shape: TokenShape, rules: Rules) -> None:
        super().__init__()
        self.weight = settings.weight
        self.slots = rules.slots
        width, sizes = shape.pattern_width, [len(values) for values in rules.factors.values()]
        self.dictionary = DICTIONARIES[settings.dictionary](sizes, width)
        # With too few patterns to go round, each rule slot reads all of them in its own way.
        too_few = shape.patterns < len(self.slots)
        self.spread = (
            nn.Linear(shape.patterns * width, len(self.slots) * width) if too_few else None
        )

    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        loss, _, present = self._match(seen)
        return {"rule": self.weight * (loss * present).sum() / present.sum().clamp(min=1)}

    def metrics(self, seen: Pass) -> Terms:
        _, hit, present = self._match(seen)
        accuracy = torch.where(present, hit.float(), torch.nan).unbind(1)
        return {
            f"rule_accuracy_{slot}": one for slot, one in zip(self.slots, accuracy, strict=True)
        }

    def _match(self, seen: Pass) -> tuple[Tensor, Tensor, Tensor]:
        """For each puzzle and rule slot: the loss, whether it was a hit, and whether it counts."""
        patterns, batch = seen.reading.patterns, seen.batch
        assert patterns is not None, "`needs` asks for them"
        patterns = patterns.take_along_dim(batch.answer.view(-1, 1, 1, 1), dim=1)[:, 0]
        if self.spread is not None:
            patterns = self.spread(patterns.flatten(1)).unflatten(1, (len(self.slots), -1))
        patterns = patterns[:, : len(self.slots)].float()
        with without_autocast():  # a low temperature magnifies bf16's rounding
            loss, hit = self.dictionary(patterns, batch.rules.clamp(min=0))
        return loss, hit, batch.rules[..., 0] >= 0

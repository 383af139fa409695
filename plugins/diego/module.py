"""DIEGO's loss and rule accuracy. Pattern slot l of the answer stands for rule slot l."""

import torch
from torch import Tensor, nn

from rpmbench import Phase, Rules
from rpmbench.nn import Pass, Reading, Terms, TokenNetwork, TokenShape, Verifier, without_autocast

from .dictionaries import DICTIONARIES
from .settings import DiegoSettings


class DiegoModule(Verifier):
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
        loss, _, present = self._match_answer(seen)
        return {"rule": self.weight * (loss * present).sum() / present.sum().clamp(min=1)}

    def metrics(self, seen: Pass) -> Terms:
        _, hit, present = self._match_answer(seen)
        accuracy = torch.where(present, hit.float(), torch.nan).unbind(1)
        return {
            f"rule_accuracy_{slot}": share for slot, share in zip(self.slots, accuracy, strict=True)
        }

    def accepts(self, reading: Reading, rules: Tensor) -> Tensor:
        assert reading.patterns is not None, "`needs` asks for them"
        _, hit, present = self._match(reading.patterns, rules)
        return (hit | ~present).all(2)

    def _match_answer(self, seen: Pass) -> list[Tensor]:
        patterns, batch = seen.reading.patterns, seen.batch
        assert patterns is not None, "`needs` asks for them"
        patterns = patterns.take_along_dim(batch.answer.view(-1, 1, 1, 1), dim=1)
        return [part[:, 0] for part in self._match(patterns, batch.rules)]

    def _match(self, patterns: Tensor, rules: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each puzzle, option and rule slot: the loss, if it was a hit, and if it counts."""
        if self.spread is not None:
            patterns = self.spread(patterns.flatten(2)).unflatten(2, (len(self.slots), -1))
        patterns = patterns[:, :, : len(self.slots)].float()
        rules = rules[:, None].expand(-1, patterns.shape[1], -1, -1)
        with without_autocast():  # a low temperature magnifies bf16's rounding
            loss, hit = self.dictionary(patterns, rules.clamp(min=0))
        return loss, hit, rules[..., 0] >= 0

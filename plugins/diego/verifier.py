"""The judge of drawn answers: DIEGO, taught also that a wrong option follows no valid rule."""

import torch
from torch import Tensor

from rpmbench import Phase, Rules
from rpmbench.nn import Pass, Terms, TokenNetwork, TokenShape

from .module import DiegoModule
from .settings import DiegoSettings

INVALID = "no valid rule"


class VerifierModule(DiegoModule):
    """Trained on answers alone, it could name the rules from two rows, and accept any panel."""

    def __init__(self, settings: DiegoSettings, shape: TokenShape, rules: Rules) -> None:
        factors = {factor: (*values, INVALID) for factor, values in rules.factors.items()}
        super().__init__(settings, shape, Rules(rules.slots, factors))

    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        assert seen.reading.patterns is not None, "`needs` asks for them"
        loss, _, present = self._match(seen.reading.patterns[:, :8], seen.batch.rules)
        surprise: Tensor = (loss * present).sum(
            2
        )  # -ln of the chance that every class is the true one
        refusal = -(-torch.expm1(-surprise.clamp(min=1e-6))).log()
        wrong = refusal.scatter(1, seen.batch.answer[:, None], 0).sum(1).mean() / 7
        return super().losses(network, seen, phase) | {"refusal": self.weight * wrong}

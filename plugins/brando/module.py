"""Brando's losses and turns. The `up` loss is the solver's own, with the invented options in it."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from rpmbench import Phase
from rpmbench.nn import ObjectiveModule, Pass, Reading, Terms, TokenNetwork, TokenShape

from .memory import Memory
from .network import Inventor
from .settings import BrandoSettings


class BrandoModule(ObjectiveModule):
    refines = True
    static = True

    def __init__(self, settings: BrandoSettings, shape: TokenShape) -> None:
        super().__init__()
        self.settings = settings
        self.inventor = Inventor(settings, shape.width)
        self._gauges: Terms = {}

    def invent(self, context: Tensor, phase: Phase) -> Tensor | None:
        if phase == "base":
            return None
        options = self.inventor(context)
        self._gauges["invented_spread"] = options.detach().float().std(1, correction=0).mean()
        return options

    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        if phase == "base":
            return {}
        scores, answer = seen.reading.scores.float(), seen.batch.answer[:, None]
        others = (answer + torch.arange(1, 8, device=answer.device)) % 8
        wrong, invented = scores.gather(1, others), scores[:, 8:]
        between = (wrong.amax(1, keepdim=True) < invented) & (invented < scores.gather(1, answer))
        self._gauges["invented_between"] = between.float().mean()

        # Each invented option is the answer of a puzzle of its own, among the real wrong ones.
        rivals = wrong.detach() if self.settings.detach else wrong
        contests = torch.cat(
            [invented.reshape(-1, 1), rivals.repeat_interleave(invented.shape[1], dim=0)], dim=1
        )
        down = network.choice_loss(Reading(contests), answer.new_zeros(len(contests)), phase)
        return {"down": self.settings.weight * torch.stack(list(down.values())).sum()}

    def frozen(
        self, network: TokenNetwork, phase: Phase, step: int, steps: int
    ) -> Iterable[nn.Parameter]:
        """The reasoner, on every second step."""
        if phase == "base" or step % 2 == 0:
            return ()
        return set(network.parameters()) - set(network.encoder.parameters())

    def after_step(self, phase: Phase) -> Terms:
        if phase == "base":
            return {}
        for part in self.modules():
            if isinstance(part, Memory):
                part.settle()
        return dict(self._gauges)

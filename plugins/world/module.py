"""WORLD's losses. A token is u, its spare half b, its nearest code q, and the decoder D."""

from collections.abc import Iterable
from math import ceil

import torch
from torch import Tensor, nn

from rpmbench import Phase, UserError
from rpmbench.data import Batch
from rpmbench.nn import Artist, ObjectiveModule, Pass, Terms, TokenNetwork, TokenShape

from .artist import WorldArtist
from .codebook import Codebook
from .contest import Contest
from .decoders import DECODERS
from .mender import Mender
from .settings import WorldSettings

ASIDE = 0.01  # the weight of losses that reach no shared weight, and so should not fill the clip


class WorldModule(ObjectiveModule):
    refines = True
    static = True
    keeps_last = True  # drawing goes on improving long after choosing has levelled off

    def __init__(self, settings: WorldSettings, shape: TokenShape) -> None:
        super().__init__()
        self.settings, self.noise, self.apart = settings, settings.noise, shape.apart
        self.codebook = Codebook(settings, shape)
        self.decoder = DECODERS[settings.decoder](settings, shape)
        self.contest = Contest(settings)
        self.mender = Mender(shape, settings.mender) if settings.mender and shape.apart else None

    def losses(self, network: TokenNetwork, seen: Pass, phase: Phase) -> Terms:
        settings, u = self.settings, seen.tokens.float()
        b = torch.zeros_like(u) if seen.spare is None else seen.spare.float()
        numbers = self.codebook.nearest(u)
        self.codebook.note(u, numbers)
        q = self.codebook(numbers)

        terms = {"commitment": settings.commitment * self._reduce((u - q.detach()).square())}  # l1
        if seen.spare is not None:
            terms["spare"] = settings.spare * self._reduce(
                b.square()
            )  # l2, averaged over its noise
        if settings.update == "gradient":
            terms["codebook"] = settings.codebook * self._reduce((q - u.detach()).square())  # l3
        terms |= self._reconstruction(q + u - u.detach(), b, seen.batch, phase)
        if phase == "refine":
            terms |= self._weighted(network, u, seen.batch.answer)
        return terms

    def frozen(
        self, network: TokenNetwork, phase: Phase, step: int, steps: int
    ) -> Iterable[nn.Parameter]:
        """The encoder, towards the end: a decoder stays blurred while its tokens drift."""
        settled = phase == "refine" and step >= steps * (1 - self.settings.settled)
        return network.encoder.parameters() if settled else ()

    def after_step(self, phase: Phase) -> Terms:
        return {"codes_used": self.codebook.settle()}

    def artist(self, network: TokenNetwork) -> Artist:
        if not self.apart:
            raise UserError(
                "WORLD draws an answer token by token, and this solver gives no score for each "
                "token, because its reasoner mixes their positions. Use one that does, such as dio."
            )
        return WorldArtist(
            network, self.codebook, self.contest, self.mender, self.decoder, self.noise
        )

    def _reconstruction(
        self, quantised: Tensor, spare: Tensor, batch: Batch, phase: Phase
    ) -> Terms:
        # A mirrored sprite lies a pixel off any that the task draws, so it is not one to learn.
        settings, lots = self.settings, torch.rand(16 * len(batch), device=spare.device)
        genuine = (
            torch.ones_like(lots) if batch.turned is None else (~batch.turned).flatten().float()
        )
        some = (genuine + lots).topk(settings.decoded * len(batch)).indices
        quantised, spare, images = (
            whole.flatten(0, 1)[some] for whole in (quantised, spare, batch.images)
        )
        panels = images / 255
        additions = {"detailed": spare, "noisy": self.noise * torch.randn_like(spare)}  # l4, l5
        terms: Terms = {}
        for name, addition in additions.items():
            if weight := getattr(settings, name):
                errors, own = self.decoder.errors(quantised + addition, panels, phase)
                errors = errors * genuine[some, None, None]
                terms[name] = weight * self._reduce(errors.unflatten(0, (len(batch), -1)))
                terms |= {} if own is None else {f"{name}_variant": ASIDE * own}
        return terms

    def _weighted(self, network: TokenNetwork, tokens: Tensor, answer: Tensor) -> Terms:
        tokens = tokens[: ceil(len(tokens) * self.settings.contested)]
        rows = torch.arange(len(tokens), device=tokens.device)
        outcome = self.contest(
            network, self.codebook, tokens, tokens[rows, 8 + answer[rows]], self.apart
        )
        terms = {"weighted": self.settings.weighted * self._reduce(self.contest.loss(outcome))}
        if self.mender is not None:
            terms["mending"] = ASIDE * self.mender.loss(self.codebook, outcome)
        return terms

    def _reduce(self, values: Tensor) -> Tensor:
        """`[B, ...]` to a scalar."""
        return values.mean() if self.settings.reduction == "mean" else values.sum() / len(values)

"""Codes compete for each token of the ninth panel, and the solver's reasoner scores them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from rpmbench.nn import TokenNetwork, frozen_statistics

from .codebook import Codebook
from .settings import WorldSettings

TEMPERATURES = (0.05, 20)  # without limits, 0 would be a free way down for the literal loss
OPTIONS_AT_ONCE = 32  # more would save little, as the context's share of the work is then small
RAREST = 1e-4  # added to each code's usage, so that none is ruled out


@dataclass(frozen=True)
class Outcome:
    """For each of J contested positions. The target comes first, and then its rivals."""

    numbers: Tensor  # [B, 1 + rivals, J]
    logits: Tensor  # [B, 1 + rivals, J]


class Contest(nn.Module):
    def __init__(self, settings: WorldSettings) -> None:
        super().__init__()
        self.settings = settings
        self.log_temperature = nn.Parameter(torch.zeros(()))

    def forward(
        self, network: TokenNetwork, codebook: Codebook, tokens: Tensor, answer: Tensor, apart: bool
    ) -> Outcome:
        """For tokens `[B, 16, N, d]` and the answer's `[B, N, d]`.

        Unless the reasoner keeps positions `apart`, only one token of each answer is contested.
        """
        settings, target = self.settings, codebook.nearest(answer)[:, None]
        numbers = torch.cat([target, self._rivals(codebook, target)], dim=1)
        options = codebook(numbers).detach()
        if settings.steer:
            options = torch.cat(
                [options[:, :1] + (answer - answer.detach())[:, None], options[:, 1:]], 1
            )
        # Sampling rivals from the prior already accounts for it.
        bias = self._log_prior(codebook).gather(0, numbers.flatten(0, 1)).view_as(numbers)
        bias = bias if settings.rivals == "all" else torch.zeros_like(bias)
        if not apart:
            count = answer.shape[1]
            place = torch.randint(count, (len(answer), 1, 1), device=answer.device)
            here = (torch.arange(count, device=answer.device) == place)[..., None]
            options = torch.where(here, options, answer[:, None])
            numbers, bias = (tensor.take_along_dim(place, dim=2) for tensor in (numbers, bias))
        score = partial(_token_scores if apart else _panel_scores, network)
        scores = self._in_chunks(score, network.disturb(tokens), network.disturb(options))
        return Outcome(numbers, scores / self._temperature + bias)

    def loss(self, outcome: Outcome) -> Tensor:
        """Eq. 42, for each puzzle and contested position."""
        first = 1 if self.settings.loss == "literal" else 0  # the paper leaves the target out
        return outcome.logits[:, first:].logsumexp(1) - outcome.logits[:, 0]

    def every_code(self, network: TokenNetwork, codebook: Codebook, context: Tensor) -> Tensor:
        """From a context `[B, 8, N, d]` to logits `[B, M, N]` (Eq. 44)."""
        options = codebook.codes[None, :, None].expand(len(context), -1, context.shape[2], -1)
        scores = self._in_chunks(partial(_token_scores, network), context, options)
        return scores / self._temperature + self._log_prior(codebook)

    @property
    def _temperature(self) -> Tensor:
        return self.log_temperature.exp().clamp(*TEMPERATURES)

    def _log_prior(self, codebook: Codebook) -> Tensor:
        """`[M, N]`, up to a constant."""
        usage = codebook.usage.T
        return (usage + RAREST).log() if self.settings.prior == "usage" else torch.zeros_like(usage)

    def _rivals(self, codebook: Codebook, target: Tensor) -> Tensor:
        """For targets `[B, 1, N]`, other codes `[B, rivals, N]`."""
        count, codes = self.settings.rivals, self.settings.codes
        if count != "all" and self.settings.prior == "usage":
            ends = F.softmax(self._log_prior(codebook), dim=0).cumsum(0).T.contiguous()  # [N, M]
            points = torch.rand(len(ends), len(target) * count, device=target.device)
            drawn = torch.searchsorted(ends, points).clamp(max=codes - 1)
            return drawn.T.reshape(len(target), count, -1)
        count = codes - 1 if count == "all" else min(count, codes - 1)
        lots = torch.rand(len(target), codes - 1, target.shape[2], device=target.device)
        return (target + 1 + lots.topk(count, dim=1).indices) % codes

    def _in_chunks(
        self, score: Callable[[Tensor, Tensor], Tensor], tokens: Tensor, options: Tensor
    ) -> Tensor:
        """The backward pass works each chunk out again, so that only one is ever in memory."""
        chunk = self.settings.chunk
        if options.shape[:2].numel() > chunk and torch.is_grad_enabled():
            score = partial(checkpoint, score, use_reentrant=False)
        across = min(options.shape[1], OPTIONS_AT_ONCE, chunk)
        groups = zip(tokens.split(chunk // across), options.split(chunk // across), strict=True)
        rows = [[score(own, part) for part in some.split(across, dim=1)] for own, some in groups]
        return torch.cat([torch.cat(row, dim=1) for row in rows]).float()


def _token_scores(network: TokenNetwork, tokens: Tensor, options: Tensor) -> Tensor:
    with frozen_statistics(network):
        scores = network.reason(tokens[:, :8], options).token_scores
    assert scores is not None, "the caller has seen that it gives them"
    return scores


def _panel_scores(network: TokenNetwork, tokens: Tensor, options: Tensor) -> Tensor:
    with frozen_statistics(network):  # after the real options, which some networks contrast
        reading = network.reason(tokens[:, :8], torch.cat([tokens[:, 8:], options], dim=1))
    return reading.scores[:, 8:, None]

"""The components' means, which every token position shares."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench.nn import TokenShape, share_first, share_mean, without_autocast

from .settings import WorldSettings

DEAD = 0.02  # a code restarts once its usage falls below this share of an even one


class Codebook(nn.Module):
    usage: Tensor  # [N, M]: how often each position takes each code, as a moving average
    counts: Tensor  # [N, M]: in this step
    sums: Tensor  # [M, d]: of the tokens that each code has won in this step
    reserve: Tensor  # [M, d]: recent tokens, for restarts

    def __init__(self, settings: WorldSettings, shape: TokenShape) -> None:
        super().__init__()
        self.decay = settings.decay
        codes = torch.randn(settings.codes, shape.width)
        self.codes = nn.Parameter(codes, requires_grad=settings.update == "gradient")
        # No code has been used yet, so the first step restarts them all from real tokens.
        self.register_buffer("usage", torch.zeros(shape.tokens, len(codes)))
        self.register_buffer("counts", torch.zeros_like(self.usage), persistent=False)
        self.register_buffer("sums", torch.zeros_like(codes), persistent=False)
        self.register_buffer("reserve", torch.zeros_like(codes), persistent=False)

    def forward(self, numbers: Tensor) -> Tensor:
        return F.embedding(numbers, self.codes)

    @torch.no_grad()
    @without_autocast()
    def nearest(self, tokens: Tensor) -> Tensor:
        """`[..., d]` to the numbers of their codes `[...]`."""
        flat, lengths = tokens.flatten(0, -2).float(), self.codes.square().sum(1)
        distances = torch.addmm(lengths, flat, self.codes.T, alpha=-2)
        return distances.argmin(1).view(tokens.shape[:-1])

    @torch.no_grad()
    def note(self, tokens: Tensor, numbers: Tensor) -> None:
        """Record that `tokens` `[..., N, d]` took the codes `numbers`."""
        by_position, tokens = numbers.flatten(0, -2).T, tokens.flatten(0, -2)
        self.counts.scatter_add_(1, by_position, torch.ones_like(by_position, dtype=torch.float))
        self.sums.index_add_(0, numbers.flatten(), tokens)
        some = torch.randint(len(tokens), (len(self.codes),), device=tokens.device)
        self.reserve.copy_(tokens[some])

    def settle(self) -> Tensor:
        """Learn from this step's notes. Gives the perplexity: how many codes are in effect used."""
        counts, sums, even = share_mean(self.counts), share_mean(self.sums), 1 / len(self.codes)
        shares, won = counts / counts.sum(1, keepdim=True), counts.sum(0)[:, None]
        dead = self.usage.mean(0) < DEAD * even
        self.usage.lerp_(shares, 1 - self.decay).masked_fill_(dead, even)
        if not self.codes.requires_grad:
            pull = (1 - self.decay) * shares.mean(0) / self.usage.mean(0)
            self.codes.lerp_(sums / won.clamp(min=1e-9), pull.nan_to_num()[:, None])
        self.codes.copy_(torch.where(dead[:, None], share_first(self.reserve), self.codes))
        counts.zero_()
        sums.zero_()
        return torch.special.entr(shares.mean(0)).sum().exp()

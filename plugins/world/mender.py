"""Each position draws its code alone, so a few disagree with the rest. This puts them right."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench.nn import TokenShape

from .codebook import Codebook
from .contest import Outcome
from .sampling import gumbel_max

SAMPLES = 4  # for each contest
HANDICAP = 1.0  # on the target's logit: among a few rivals it wins more often than among all


class Mender(nn.Module):
    """From drawn codes `[P, N, d]` to those of the answer. It never sees the context."""

    def __init__(self, shape: TokenShape, width: int) -> None:
        super().__init__()
        size = shape.tokens * shape.width
        self.change = nn.Sequential(
            *(nn.Linear(size, width), nn.ReLU()),
            *(nn.Linear(width, width), nn.ReLU()),
            nn.Linear(width, size),
        )

    def forward(self, codes: Tensor) -> Tensor:
        return codes + self.change(codes.flatten(1)).view_as(codes)

    def loss(self, codebook: Codebook, outcome: Outcome) -> Tensor:
        with torch.no_grad():
            numbers, logits = (
                tensor.repeat(SAMPLES, 1, 1) for tensor in (outcome.numbers, outcome.logits)
            )
            logits[:, 0] -= HANDICAP
            winners = gumbel_max(logits, 1, torch.rand_like(logits))
            drawn, true = (
                codebook(numbers.gather(1, winners[:, None])[:, 0]),
                codebook(numbers[:, 0]),
            )
        return F.smooth_l1_loss(self(drawn), true, beta=0.1)  # a median is a code; a mean is not

"""Drawing an answer: a code for each token by Gumbel-max, and then the decoder."""

from dataclasses import dataclass

import torch
from torch import Tensor

from rpmbench.nn import TokenNetwork

from .codebook import Codebook
from .contest import Contest
from .decoders import Decoder
from .mender import Mender
from .sampling import choose


@dataclass(frozen=True)
class WorldArtist:
    network: TokenNetwork
    codebook: Codebook
    contest: Contest
    mender: Mender | None
    decoder: Decoder
    noise: float

    def draw(self, context: Tensor, count: int, rng: torch.Generator | None) -> Tensor:
        logits = self.contest.every_code(
            self.network, self.codebook, self.network.encode(context)[0]
        )
        return torch.stack([self._draw_once(logits, rng) for _ in range(count)], dim=1)

    def copy(self, panels: Tensor) -> Tensor:
        return self.decoder(self.codebook(self.codebook.nearest(self.network.encode(panels)[0])))

    def _draw_once(self, logits: Tensor, rng: torch.Generator | None) -> Tensor:
        codes = self.codebook(choose(logits, 1, rng))
        if self.mender is not None:
            codes = self.mender(codes)
        if rng is not None:
            noise = torch.randn(codes.shape, generator=rng, device=rng.device)
            codes = codes + self.noise * noise.to(codes.device)
        return self.decoder(codes, rng)

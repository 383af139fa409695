"""A layer's linear-attention memory of earlier training steps."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench.nn import share_mean, without_autocast


class Memory(nn.Module):
    """Writes are held back until the step is over, so nothing passes between a batch's puzzles."""

    matrix: Tensor  # H [heads, w, w]
    normaliser: Tensor  # c [heads, w]
    pending: Tensor  # this step's additions to both [heads, w, w + 1], summed over sequences
    sequences: Tensor

    def __init__(self, heads: int, width: int, decay: float) -> None:
        super().__init__()
        self.heads, self.decay = heads, decay
        self.register_buffer("matrix", torch.zeros(heads, width, width))
        self.register_buffer("normaliser", torch.full((heads, width), 1e-9))
        self.register_buffer("pending", torch.zeros(heads, width, width + 1), persistent=False)
        self.register_buffer("sequences", torch.zeros(()), persistent=False)

    @without_autocast()
    def read(self, query: Tensor) -> Tensor:
        """`[..., heads * w]` to the same shape."""
        return self._recall(self._features(query)).transpose(0, 1).reshape(query.shape)

    @torch.no_grad()
    @without_autocast()
    def write(self, key: Tensor, value: Tensor) -> None:
        """Both `[..., tokens, heads * w]`. Only what the memory would not recall is stored."""
        features = self._features(key)
        surprise = self._by_head(value) - self._recall(features)
        self.pending[..., :-1] += features.mT @ surprise
        self.pending[..., -1] += features.sum(1)
        self.sequences += key.shape[:-2].numel()

    def settle(self) -> None:
        mean = share_mean(self.pending) / share_mean(self.sequences)
        self.matrix.mul_(self.decay).add_(mean[..., :-1])
        self.normaliser.mul_(self.decay).add_(mean[..., -1])
        self.pending.zero_()
        self.sequences.zero_()

    def _recall(self, features: Tensor) -> Tensor:
        return features @ self.matrix / (features @ self.normaliser[..., None]).clamp(min=1e-12)

    def _features(self, x: Tensor) -> Tensor:
        return F.elu(self._by_head(x)) + 1

    def _by_head(self, x: Tensor) -> Tensor:
        return x.float().reshape(-1, self.heads, x.shape[-1] // self.heads).transpose(0, 1)

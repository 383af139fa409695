"""Choosing one VAE's training crops from a batch, in fixed shapes and with no wait for a GPU."""

import torch
from torch import Tensor

from rpmbench.data import Batch

from .cells import spans
from .perception import Perception

SLOTS = 9  # the most that a panel has


class CropSampler:
    """Every part that the VAE reads is about as likely as another, however many cells it has."""

    def __init__(self, perception: Perception, reader: str, device: torch.device) -> None:
        weights = torch.zeros(len(perception.configurations), SLOTS)
        corners = torch.zeros(*weights.shape, 2, dtype=torch.long)
        for kind, name in enumerate(perception.configurations):
            for part, span in spans(name):
                if part.reader(perception.shared) == reader:
                    self._part = part  # their cells are all alike
                    weights[kind, span] = 1 / len(part.corners)
                    corners[kind, span] = torch.tensor(part.corners)
        self.vae = perception.vae(self._part)
        self._weights, self._corners = weights.to(device), corners.to(device)

    def __call__(self, batch: Batch, count: int) -> tuple[Tensor, Tensor, Tensor]:
        """`count` crops in random order, their objects, and whether they are genuine.

        They repeat only if the batch has too few. If it has none, others stand in for them.
        """
        assert batch.objects is not None, "`needs` asks for them"
        weights = self._weights[batch.configuration].repeat_interleave(16, dim=0).flatten()
        available = weights.count_nonzero()
        # The winners of a race between exponential clocks are a sample without replacement.
        speeds = weights / torch.empty_like(weights).exponential_().clamp(min=1e-30)
        winners = speeds.topk(min(count, len(weights))).indices
        picks = winners[torch.arange(count, device=weights.device) % available.clamp(min=1)]
        panels, slots = picks // SLOTS, picks % SLOTS
        corners = self._corners[batch.configuration[panels // 16], slots]
        crops = self._part.cut_at(batch.images.flatten(0, 1), panels, corners, self.vae.side)
        return crops, batch.objects.flatten(0, 1)[panels, slots], available > 0

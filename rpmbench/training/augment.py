"""Changes to a puzzle that keep its answer and its rule labels, where its task says they do."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from ..api.plugin import Augmentation, TaskInfo
from ..data import Batch
from ..nn import constant


def _reorder(context: Sequence[int], images: Tensor) -> Tensor:
    return images.index_select(1, constant((*context, *range(8, 16)), images.device))


# What each does to images `[B, 16, H, W]`, and whether each panel tosses a coin of its own.
CHANGES: dict[Augmentation, tuple[Callable[[Tensor], Tensor], bool]] = {
    "flip-x": (partial(torch.flip, dims=[-1]), True),
    "flip-y": (partial(torch.flip, dims=[-2]), True),
    "half-turn": (partial(torch.flip, dims=[-2, -1]), False),
    "swap-rows": (partial(_reorder, (3, 4, 5, 0, 1, 2, 6, 7)), False),
    "transpose": (partial(_reorder, (0, 3, 6, 1, 4, 7, 2, 5)), False),
}
REORDERINGS = ("swap-rows", "transpose")  # these leave every panel's pixels as they are


class Augmenter:
    def __init__(self, wanted: Sequence[Augmentation], task: TaskInfo, device: torch.device):
        valid = {
            name: [kind in task.augmentations.get(name, ()) for kind in task.configurations]
            for name in CHANGES
            if name in wanted
        }
        self._valid = {
            name: torch.tensor(where, device=device) for name, where in valid.items() if any(where)
        }

    def __call__(self, batch: Batch, coins: Tensor) -> Batch:
        """Apply each change where `coins`, bool `[B, len(CHANGES), 16]`, say so."""
        images, turned = batch.images, torch.zeros_like(coins[:, 0])
        for name, valid in self._valid.items():
            change, each_panel = CHANGES[name]
            heads = coins[:, list(CHANGES).index(name), : 16 if each_panel else 1]
            chosen = heads & valid[batch.configuration, None]
            turned = change(turned[..., None, None])[..., 0, 0].where(chosen, turned)
            turned = turned if name in REORDERINGS else turned | chosen
            # Arithmetic that wraps around is exact, and far quicker than `where` on a CPU.
            images = change(images).sub_(images).mul_(chosen.byte()[..., None, None]).add_(images)
        return replace(batch, images=images, turned=turned)

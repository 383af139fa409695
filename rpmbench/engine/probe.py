"""Judging a solver by what it does: weights must give the scores that they once gave."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import xarray as xr
from torch import Tensor, nn

from ..nn import Model
from ..runtime.seeding import random_streams, reproducible

PUZZLES = 16
TOLERANCE = 1e-3  # of the spread of the scores
NOISE = 3  # how many times the gap between two tries is put down to chance


@dataclass(frozen=True)
class Probe:
    """It holds its own puzzles, so that a run can be checked where its data is not."""

    images: Tensor  # uint8 [B, 16, H, W]
    scores: Tensor  # [B, 8]
    streams: str  # the random numbers that the solver was given, or "" if they were not seeded

    @classmethod
    def of(cls, model: Model, images: Tensor) -> Self:
        return cls(images.cpu(), seeded_scores(model, images), random_streams(images.device))

    @classmethod
    def from_group(cls, group: xr.Dataset) -> Self:
        images, scores = (torch.tensor(group[name].values) for name in ("images", "scores"))
        return cls(images, scores, group.attrs["streams"])

    def group(self) -> xr.Dataset:
        images = ("puzzle", "panel", "y", "x"), self.images.numpy()
        scores = ("puzzle", "option"), self.scores.numpy()
        return xr.Dataset({"images": images, "scores": scores}, attrs={"streams": self.streams})

    def mismatch(self, model: Model, device: torch.device) -> str | None:
        """What `model` does otherwise, if anything."""
        if model.pixels != (pixels := self.images.shape[-1]):
            return f"it takes panels of {model.pixels} pixels, not {pixels}"
        images = self.images.to(device)
        found = seeded_scores(model, images)
        if found.shape != self.scores.shape:
            return f"it gives scores of shape {tuple(found.shape)}"
        if close(found, self.scores):
            return None
        # A solver that draws other random numbers than it did then is allowed its own noise.
        again = seeded_scores(model, images, seed=int(self.streams != random_streams(device)))
        if close(found, self.scores, slack=NOISE * gap(found, again)):
            return None
        changed = int((found.argmax(1) != self.scores.argmax(1)).sum())
        return (
            f"the same weights now give other scores, and another answer to {changed} of "
            f"{len(images)} validation puzzles"
        )


def misfit(module: nn.Module, weights: Mapping[str, Tensor]) -> str | None:
    """Load the weights, or say why they do not fit."""
    try:
        module.load_state_dict(weights)
    except RuntimeError as error:
        return f"the weights do not fit ({' '.join(str(error).split())[:400]})"
    return None


def depends_on_batch(model: Model, images: Tensor) -> bool:
    """Whether replacing every second puzzle changes the scores of those that stay."""
    doubled = images[torch.as_tensor(np.arange(len(images)) // 2 * 2, device=images.device)]
    before = [tensor.clone() for tensor in model.state_dict().values()]
    usual, found = seeded_scores(model, images), seeded_scores(model, doubled)
    if close(found[::2], usual[::2]):
        return False
    if not all(map(torch.equal, before, model.state_dict().values(), strict=False)):
        return True  # it learns from what it scores, which would pass for noise below
    return not close(found[::2], usual[::2], NOISE * gap(usual, seeded_scores(model, images)))


@torch.no_grad()
def seeded_scores(model: Model, images: Tensor, seed: int = 0) -> Tensor:
    modes = {module: module.training for module in model.modules()}
    with reproducible(images.device, seed):
        scores = model.eval()(images.float().div_(255))
    for module, mode in modes.items():
        module.training = mode
    return scores.float().cpu()


def close(found: Tensor, expected: Tensor, slack: float = 0.0) -> bool:
    """Scores that are not finite must be the same."""
    usable = expected.where(expected.isfinite(), torch.nan)
    spread = (usable - usable.nanmean(1, keepdim=True)).square().nanmean().sqrt().nan_to_num()
    rounding = 1e-5 * usable.nan_to_num().abs().max()
    allowed = float(TOLERANCE * spread + rounding) + slack
    return torch.allclose(found, expected, rtol=0, atol=allowed, equal_nan=True)


def gap(scores: Tensor, others: Tensor) -> float:
    return float((scores - others).nan_to_num(0, 0, 0).abs().max())

"""Putting drawn answers, and the controls that show what a verdict is worth, before the judges."""

from collections.abc import Iterable, Mapping

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from ..data import Batch, Judge
from ..nn import Artist

# Two panels are clearly different if this share of their pixels is this far apart in grey.
AREA, CONTRAST = 0.01, 0.25
CONTROLS = ("answer", "reconstruction", "wrong", "blank", "eighth", "blend")
PICTURED = 8  # puzzles whose pictures are kept


@torch.no_grad()
def judge_answers(
    artist: Artist,
    judges: Mapping[str, Judge],
    batches: Iterable[Batch],
    draws: int,
    rng: torch.Generator | None,
) -> dict[str, xr.Dataset]:
    """A group of verdicts for each judge, and one of pictures."""
    parts: dict[str, list[xr.Dataset]] = {name: [] for name in (*judges, "pictures")}
    for batch in batches:
        drawn = artist.draw(batch.panels[:, :8], draws, rng)  # it never sees the options
        controls = _controls(artist, batch)
        candidates = torch.cat([drawn, *controls.values()], dim=1)
        sizes = [draws, *(panels.shape[1] for panels in controls.values())]
        for name, judge in judges.items():
            accepted, *others = judge(batch, candidates).split(sizes, dim=1)
            columns = {"distinct": _distinct(drawn, accepted), "number": batch.number}
            columns |= zip(controls, (passed.float().mean(1) for passed in others), strict=True)
            verdicts = xr.Dataset({key: ("puzzle", columns[key].cpu().numpy()) for key in columns})
            verdicts["accepted"] = ("puzzle", "draw"), accepted.cpu().numpy()
            parts[name].append(verdicts)
        if not parts["pictures"]:
            parts["pictures"].append(_pictures(batch, drawn, controls["answer"]))
    return {name: xr.concat(own, "puzzle") for name, own in parts.items()}


def _controls(artist: Artist, batch: Batch) -> dict[str, Tensor]:
    """Panels `[B, K, H, W]` under each name in `CONTROLS`."""
    order = (batch.answer[:, None] + torch.arange(8, device=batch.answer.device)) % 8
    options = batch.panels[:, 8:].take_along_dim(order[..., None, None], dim=1)
    answer, wrong = options[:, :1], options[:, 1:]
    # The hardest blend to refuse: with the nearest option that is clearly different.
    apart = _apart(answer, wrong)
    nearest = torch.where(apart > AREA, apart, 2 - apart).argmin(1)
    blend = (answer + wrong.take_along_dim(nearest.view(-1, 1, 1, 1), dim=1)) / 2
    copy, blank = artist.copy(answer[:, 0])[:, None], torch.ones_like(answer)
    eighth = batch.panels[:, 7:8]
    return dict(zip(CONTROLS, (answer, copy, wrong, blank, eighth, blend), strict=True))


def _apart(panels: Tensor, others: Tensor) -> Tensor:
    return ((panels - others).abs() > CONTRAST).float().mean((-2, -1))


def _distinct(drawn: Tensor, accepted: Tensor) -> Tensor:
    """How many accepted draws are clearly different from every one that was counted before."""
    counted = accepted.clone()
    for index in range(1, drawn.shape[1]):
        alike = _apart(drawn[:, index, None], drawn[:, :index]) <= AREA
        counted[:, index] &= ~(alike & counted[:, :index]).any(1)
    return counted.sum(1)


def _pictures(batch: Batch, drawn: Tensor, answer: Tensor) -> xr.Dataset:
    def images(panels: Tensor) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
        return (panels[:PICTURED] * 255).round().byte().cpu().numpy()

    return xr.Dataset(
        {
            "context": (("puzzle", "panel", "y", "x"), images(batch.panels[:, :8])),
            "drawn": (("puzzle", "draw", "y", "x"), images(drawn)),
            "answer": (("puzzle", "y", "x"), images(answer[:, 0])),
        }
    )

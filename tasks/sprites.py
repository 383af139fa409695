"""Composing batches of panels from sprites that were drawn once."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

SIDE = 160  # of a panel, in every official dataset


class Table:
    """Constant rows that are looked up on whichever device asks for them."""

    def __init__(self, rows: NDArray[np.generic]) -> None:
        self._rows = torch.from_numpy(np.ascontiguousarray(rows))
        self._copies: dict[torch.device, Tensor] = {}

    def on(self, device: torch.device) -> Tensor:
        if device not in self._copies:
            self._copies[device] = self._rows.to(device)
        return self._copies[device]

    def __getitem__(self, index: Tensor) -> Tensor:
        rows = self.on(index.device)
        return rows.index_select(0, index.flatten().long()).view(*index.shape, *rows.shape[1:])


class Atlas:
    """Hard-edged sprites of one size, uint8 `[sprites, height, width]`.

    They are in ink, which is 255 less the grey level. Any ink replaces what is beneath.
    """

    def __init__(self, ink: NDArray[np.uint8]) -> None:
        self._ink = Table(ink)
        self._clear = Table((ink == 0).astype(np.uint8))

    def stamp(self, canvas: Tensor, sprites: Tensor, top: int, left: int) -> None:
        """Draw `sprites[i]` onto `canvas[i]`, in place, with its corner at (top, left)."""
        ink = self._ink[sprites]
        window = canvas[..., top : top + ink.shape[-2], left : left + ink.shape[-1]]
        window.mul_(self._clear[sprites]).add_(ink)

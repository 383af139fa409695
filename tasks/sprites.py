"""Composing batches of panels from sprites that were drawn once.

Everything here is in ink, which is 255 less the grey level, so that a blank canvas is zeros.
"""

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
    """Sprites of one size, uint8 `[sprites, height, width]`.

    With `cover` (0 to 255) they are blended, and `ink` is already weighted by it. Without, any
    pixel that has ink replaces what is beneath.
    """

    def __init__(self, ink: NDArray[np.uint8], cover: NDArray[np.uint8] | None = None) -> None:
        self.ink = Table(ink)
        self._blended = cover is not None
        # The share of the canvas that shows through: in 128ths if blended, to stay within int16.
        clear = ink == 0 if cover is None else np.rint((255 - cover) * (128 / 255))
        self._clear = Table(clear.astype(np.uint8))

    def stamp(self, canvas: Tensor, sprites: Tensor, top: int, left: int) -> None:
        """Draw `sprites[i]` onto `canvas[i]`, in place, with its corner at (top, left)."""
        ink, clear = self.ink[sprites], self._clear[sprites]
        window = canvas[..., top : top + ink.shape[-2], left : left + ink.shape[-1]]
        if self._blended:
            beneath = window.short().mul_(clear).add_(64).bitwise_right_shift_(7)
            window.copy_(beneath.add_(ink).clamp_(max=255))
        else:
            window.mul_(clear).add_(ink)

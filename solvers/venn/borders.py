"""Finding the areas of one grey in panels, and following their borders."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

WHITE = 255

Pixels = NDArray[np.uint8]
Integers = NDArray[np.int32]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Edge:
    """Pixels along the inside of each border, `[regions, points]`, and what lies beyond them."""

    x: Integers
    y: Integers
    across: Integers  # the step out of the region: along x, or
    down: Integers  # along y
    beyond: Pixels  # [3, regions, points]: the greys after one, two and three such steps


@dataclass(frozen=True)
class Borders:
    """Closed paths around regions, which are made of overlapping 2×2 blocks of one grey."""

    sheet: Pixels  # the panels, one below another
    x: Integers  # of each block's last pixel, for all the paths end to end
    y: Integers
    start: Integers  # of each path in `x` and `y`
    length: Integers

    @classmethod
    def trace(cls, panels: Pixels, white: bool) -> Self:
        side = panels.shape[-1]
        sheet = panels.reshape(-1, side)
        flat = _flat(sheet)
        if not white:
            flat &= sheet < WHITE
        flat[::side] = flat[:, 0] = False  # no block begins outside its panel
        paths = cv2.findContours(flat.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]
        x, y = np.concatenate([np.empty((0, 1, 2), np.int32), *paths])[:, 0].T.copy()
        length = np.fromiter(map(len, paths), np.int32)
        return cls(sheet, x, y, length.cumsum(dtype=np.int32) - length, length)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> Borders:
        return Borders(self.sheet, self.x, self.y, self.start[chosen], self.length[chosen])

    @property
    def panel(self) -> Integers:
        return self.y[self.start] // self.sheet.shape[1]

    @property
    def grey(self) -> Pixels:
        return self.sheet[self.y[self.start], self.x[self.start]]

    def points(self) -> tuple[Integers, Integers]:
        """x and y of every point of every path."""
        shifts = self.start - (self.length.cumsum() - self.length)
        at = shifts.repeat(self.length) + np.arange(self.length.sum())
        return self.x[at], self.y[at]

    def edge(self, points: int) -> Edge:
        start, length, side = self.start[:, None], self.length[:, None], self.sheet.shape[1]
        along = np.arange(points, dtype=np.int32) * length // points
        apart = 1 + (length >= 12)
        here, ahead, behind = (start + (along + shift) % length for shift in (0, apart, -apart))
        # A path has its region on its left, so this is the outward normal.
        right, down = self.y[behind] - self.y[ahead], self.x[ahead] - self.x[behind]
        x, y = self.x[here] - (right < 0), self.y[here] - (down < 0)
        level = np.abs(right) >= np.abs(down)
        across, down = np.sign(right) * level, np.sign(down) * ~level
        steps = np.arange(1, 4, dtype=np.int32)[:, None, None] * (down * side + across)
        return Edge(x, y, across, down, self.sheet.take(y * side + x + steps, mode="clip"))


def _flat(sheet: Pixels) -> NDArray[np.bool_]:
    """Whether the 2×2 block that ends at each pixel has one grey."""
    pixels, side = sheet.ravel(), sheet.shape[1]
    level, flat = pixels[1:] == pixels[:-1], np.zeros(sheet.size, np.bool_)
    flat[side + 1 :] = level[side:] & level[:-side] & (pixels[side + 1 :] == pixels[1:-side])
    return flat.reshape(sheet.shape)


def enclosed(x: Floats | Integers, y: Floats | Integers) -> Floats:
    """The area within each path `[regions, points]`, which is negative around a hole."""
    twice = x * np.roll(y, 1, axis=1) - y * np.roll(x, 1, axis=1)
    return (twice.sum(1) / 2).astype(np.float32)

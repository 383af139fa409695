"""Where the objects of each configuration stand, in panels of 160 pixels."""

from dataclasses import dataclass
from itertools import product
from math import ceil

import torch
import torch.nn.functional as F
from torch import Tensor

SIDE = 160
CROP = 80  # the side of the largest crops
INNER = slice(54, 107)  # what an inner component may cover


@dataclass(frozen=True)
class Part:
    """A component of a panel: square cells, in the order of the task's object labels."""

    name: str
    kind: str  # of its cells, for each of which the paper has a VAE
    corners: tuple[tuple[int, int], ...]
    side: int
    hollow: bool = False  # whether another part lies inside it

    def reader(self, shared: bool) -> str:
        """The name of its VAE."""
        return f"{self.side}{'-outer' * self.hollow}" if shared else self.kind

    def crop_side(self, enlarge: bool) -> int:
        return CROP if enlarge else min(CROP, 16 * ceil(self.side / 16))

    def cut(self, panels: Tensor, side: int) -> Tensor:
        """From `[P, 160, 160]` to `[P, cells, side, side]`."""
        crops = [panels[:, y : y + self.side, x : x + self.side] for y, x in self.corners]
        return self._finished(torch.stack(crops, 1), side)

    def cut_at(self, panels: Tensor, which: Tensor, corners: Tensor, side: int) -> Tensor:
        """Cells like its own, one from each of the panels `which` `[C]` at `corners` `[C, 2]`."""
        windows = panels.unfold(1, self.side, 1).unfold(2, self.side, 1)
        return self._finished(windows[which, corners[:, 0], corners[:, 1]][:, None], side)[:, 0]

    def _finished(self, crops: Tensor, side: int) -> Tensor:
        if not crops.is_floating_point():
            crops = crops / 255
        if self.hollow:
            crops[..., INNER, INNER].fill_(1)
        return _resized(crops, side)

    def paste(self, panel: Tensor, cell: int, crop: Tensor) -> None:
        """The darker of the two shows."""
        y, x = self.corners[cell]
        window = panel[y : y + self.side, x : x + self.side]
        window.copy_(window.minimum(_resized(crop[None, None], self.side)[0, 0].clamp(0, 1)))


def _resized(crops: Tensor, side: int) -> Tensor:
    if side == crops.shape[-1]:
        return crops
    if 2 * side == crops.shape[-1]:
        return F.avg_pool2d(crops, 2)
    return F.interpolate(crops, side, mode="bicubic")


def _grid(*starts: int) -> tuple[tuple[int, int], ...]:
    return tuple(product(starts, starts))


LAYOUTS = {
    "center": (Part("centre", "center", _grid(0), 160),),
    "2x2": (Part("grid", "2x2", _grid(0, 80), 80),),
    "3x3": (Part("grid", "3x3", _grid(0, 55, 107), 53),),
    "lr": (Part("left", "lr", ((40, 0),), 80), Part("right", "lr", ((40, 80),), 80)),
    "ud": (Part("upper", "ud", ((0, 40),), 80), Part("lower", "ud", ((80, 40),), 80)),
    "oic": (Part("outer", "oic-outer", _grid(0), 160, True), Part("inner", "oic", _grid(55), 53)),
    "oig": (
        Part("outer", "oig-outer", _grid(0), 160, True),
        Part("inner", "oig", _grid(55, 80), 25),
    ),
}
DIVIDERS: dict[str, tuple[slice | int, slice | int]] = {
    "lr": (slice(None), SIDE // 2),
    "ud": (SIDE // 2, slice(None)),
}


def spans(configuration: str) -> list[tuple[Part, slice]]:
    """Each part, with its place among a panel's slots."""
    found, start = [], 0
    for part in LAYOUTS[configuration]:
        found.append((part, slice(start, start := start + len(part.corners))))
    return found

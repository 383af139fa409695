"""What the fixed half of perception hands to the learned half. Lengths are in pixels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor

MOST = 10  # figures in a panel, and greys among its strokes
WAVES = 9  # harmonics of a figure's border, from the second up
CELLS = 32  # along each side of the map of strokes

_FIGURE = (1, 1, 2, 1, 2 * WAVES)
_PANEL = (MOST * sum(_FIGURE), MOST * 2, CELLS**2)
WIDTH = sum(_PANEL)


@dataclass(frozen=True)
class Scene:
    """Each begins `[B, panels, MOST]`, and is padded with zeros."""

    present: Tensor
    grey: Tensor
    centre: Tensor  # [..., 2]
    radius: Tensor  # of a disc with the same area
    waves: Tensor  # [..., 2 * WAVES]: the real parts, and then the imaginary ones
    stroked: Tensor
    stroke_grey: Tensor
    ink: Tensor  # [B, panels, CELLS**2]: 1 where a stroke passes

    @classmethod
    def of(cls, rows: Tensor) -> Self:
        """From what `survey` gives, as `[B, panels, WIDTH]`."""
        figures, strokes, ink = rows.split(_PANEL, dim=-1)
        present, grey, centre, radius, waves = figures.unflatten(-1, (MOST, -1)).split(_FIGURE, -1)
        stroked, stroke_grey = strokes.unflatten(-1, (MOST, 2)).unbind(-1)
        radius = radius[..., 0].clamp(min=1)
        return cls(present[..., 0], grey[..., 0], centre, radius, waves, stroked, stroke_grey, ink)

    @cached_property
    def heights(self) -> Tensor:
        """Of the waves, `[..., WAVES]`. Turning a figure does not change them."""
        return torch.hypot(*self.waves.chunk(2, dim=-1))

    @cached_property
    def roughness(self) -> Tensor:
        """`[..., 1]`, 0 for a disc."""
        return self.heights.norm(dim=-1, keepdim=True)

    def relative(self, waves: Tensor) -> Tensor:
        """To the figure's roughness, so that faint corners count as much as sharp ones."""
        return waves / (self.roughness + 0.01)

    @cached_property
    def traits(self) -> Tensor:
        """`[..., WAVES + 2]`: a form in numbers near 1, whatever its angle.

        A black figure is marked, because it is measured together with its outline.
        """
        rough = (25 * self.roughness + 0.1).log().clamp(max=2)
        return torch.cat([2 * self.relative(self.heights), rough, self.grey[..., None] == 0], -1)

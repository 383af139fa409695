"""Composing panels from the artwork, in few passes over long runs of bytes.

A sprite is kept as it looks on black and on white. Clamping a canvas between the two draws it in
one uint8 operation, which differs from true blending only where a soft edge lies on a grey line.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..sprites import SIDE, Table
from .triples import COLOR, LINE_COLOR, SIZE, VALUES
lazy from . import artwork

_BLACK, _WHITE = 0, 255
_FALLING, _RISING, _VERTICAL, _HORIZONTAL, _DIAMOND, _CIRCLE = range(6)
_TILE = SIDE // 4  # the pitch of the slots
_SPECK = 45, 184  # every official panel has these greys in its bottom left corner


@dataclass(frozen=True)
class _Sprites:
    on_black: Table
    on_white: Table

    def stamp(self, canvas: Tensor, sprites: Tensor) -> None:
        canvas.clamp_(
            self.on_black[sprites].view_as(canvas), self.on_white[sprites].view_as(canvas)
        )


@dataclass(frozen=True)
class _Atlas:
    diagonals: Table  # whole panels, by the colours of two lines
    vertical_and_diamond: Table
    bands: dict[int, tuple[slice, _Sprites]]  # lines that cross only some rows, by their colour
    shapes: _Sprites  # one entry for each row of pixels of each tile


def draw(shapes: Tensor, lines: Tensor) -> Tensor:
    """Panels `[..., 160, 160]` of `shapes` `[..., 9, 3]` and `lines` `[..., 6]`."""
    canvas = _draw_lines(lines.flatten(end_dim=-2))
    _draw_shapes(canvas, shapes.flatten(end_dim=-3))
    return canvas.view(*lines.shape[:-1], SIDE, SIDE)


def _draw_lines(lines: Tensor) -> Tensor:
    atlas, colors = _atlas(), (lines.long() + 1).unbind(1)
    choices = 1 + VALUES[LINE_COLOR]
    canvas = atlas.diagonals[colors[_FALLING] * choices + colors[_RISING]]
    canvas.clamp_(max=atlas.vertical_and_diamond[colors[_VERTICAL] * choices + colors[_DIAMOND]])
    for kind, (rows, sprites) in atlas.bands.items():
        sprites.stamp(canvas[:, rows], colors[kind])
    return canvas


def _draw_shapes(canvas: Tensor, shapes: Tensor) -> None:
    kind, size, color = shapes.long().unbind(-1)
    tiles = ((kind * VALUES[SIZE] + size) * VALUES[COLOR] + color + 1).clamp_(min=0)
    # A right margin and the next left margin are as wide as a tile. With an empty fourth tile for
    # them, all nine slots lie in one unbroken run of the canvas.
    tiles = F.pad(tiles.view(-1, 3, 1, 3), (0, 1))
    tile_rows = tiles * _TILE + torch.arange(_TILE, device=shapes.device)[:, None]
    start = _TILE // 2 * (SIDE + 1)
    _atlas().shapes.stamp(canvas.flatten(1)[:, start : start + 3 * _TILE * SIDE], tile_rows)


@cache
def _atlas() -> _Atlas:
    def pairs(first: int, second: int) -> Table:
        panels = np.minimum(artwork.line(first, _WHITE)[:, None], artwork.line(second, _WHITE))
        panels[..., -1, :2] = panels[..., -1, :2].clip(max=_SPECK)
        return Table(panels.reshape(-1, SIDE, SIDE))

    def band(kind: int) -> tuple[slice, _Sprites]:
        on_black, on_white = artwork.line(kind, _BLACK), artwork.line(kind, _WHITE)
        crossed = np.flatnonzero((on_white < _WHITE).any(axis=(0, 2)))
        rows = slice(crossed[0], crossed[-1] + 1)
        return rows, _Sprites(Table(on_black[:, rows]), Table(on_white[:, rows]))

    def tile_rows(ground: int) -> Table:
        return Table(artwork.shapes(_TILE, ground).reshape(-1, _TILE))

    return _Atlas(
        diagonals=pairs(_FALLING, _RISING),
        vertical_and_diamond=pairs(_VERTICAL, _DIAMOND),
        bands={kind: band(kind) for kind in (_HORIZONTAL, _CIRCLE)},
        shapes=_Sprites(tile_rows(_BLACK), tile_rows(_WHITE)),
    )

"""Every shape and line, rendered once by matplotlib's Agg, which reproduces the official pixels."""

# mypy: allow-untyped-calls

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from numpy.typing import NDArray

from ..sprites import SIDE
from .triples import COLOR, LINE_COLOR, SIZE, VALUES

Pictures = NDArray[np.uint8]

_DPI = 80
# Circle; triangles pointing up, right, left and down; square, pentagon, hexagon, octagon and star.
_MARKERS = "o^><vsph8*"
# In the unit square, with y upwards.
_LINES = (
    Path([(0, 1), (1, 0)]),
    Path([(0, 0), (1, 1)]),
    Path([(0.5, 0), (0.5, 1)]),
    Path([(0, 0.5), (1, 0.5)]),
    Path([(0, 0.5), (0.5, 1), (1, 0.5), (0.5, 0), (0, 0.5)]),
    Path.circle((0.5, 0.5), 0.2),
)


def shapes(side: int, ground: int) -> Pictures:
    """Tiles with a `ground` of that grey: an empty one, then one per type, size and colour."""
    centre = Path([(side / 2, side / 2)])
    pictures = [np.full((side, side), ground, np.uint8)]
    for marker in map(MarkerStyle, _MARKERS):
        for size in range(VALUES[SIZE]):
            width = np.sqrt(295 + 95 * size) * _DPI / 72  # its area in points is linear in size
            placing = marker.get_transform() + Affine2D().scale(width)
            for color in range(VALUES[COLOR]):
                renderer, pen = _sheet(side, ground, pen_grey=0, pen_points=1)
                fill = ((color + 1) / 11,) * 3
                renderer.draw_markers(pen, marker.get_path(), placing, centre, Affine2D(), fill)
                pictures.append(_greys(renderer))
    return np.stack(pictures)


def line(kind: int, ground: int) -> Pictures:
    """Panels with a `ground` of that grey: an empty one, then the line in each colour."""
    pictures = [np.full((SIDE, SIDE), ground, np.uint8)]
    for color in range(VALUES[LINE_COLOR]):
        renderer, pen = _sheet(SIDE, ground, pen_grey=color / 10, pen_points=3.5)
        renderer.draw_path(pen, _LINES[kind], Affine2D().scale(SIDE))
        pictures.append(_greys(renderer))
    return np.stack(pictures)


def _sheet(
    side: int, ground: int, pen_grey: float, pen_points: float
) -> tuple[RendererAgg, GraphicsContextBase]:
    renderer = RendererAgg(side, side, _DPI)
    np.asarray(renderer.buffer_rgba())[:] = ground, ground, ground, 255
    pen = renderer.new_gc()
    pen.set_foreground((pen_grey,) * 3)
    pen.set_linewidth(pen_points)
    pen.set_capstyle("projecting")
    return renderer, pen


def _greys(renderer: RendererAgg) -> Pictures:
    return np.array(renderer.buffer_rgba())[..., 0]

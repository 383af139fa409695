"""The geometry and the pixels of one entity, in a slot whose side is a fraction of the panel's."""

import math
from functools import cache, partial

import cv2
import numpy as np
from numpy.typing import NDArray

from ..sprites import SIDE
from .configurations import (
    ANGLE,
    CIRCLE,
    HEXAGON,
    PENTAGON,
    SIZE,
    SIZES,
    SQUARE,
    TRIANGLE,
    TYPE,
    Array,
    Component,
    Configuration,
)

BLACK = 255  # in ink
_SCALES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_GREYS = (255, 224, 196, 168, 140, 112, 84, 56, 28, 0)
_CORNERS = {TRIANGLE: 3, PENTAGON: 5, HEXAGON: 6}


def pixel(fraction: float) -> int:
    return int(SIDE * fraction)


def radius(side: float, size: int) -> float:
    return SIDE / 2 * side * _SCALES[size]


def reach(side: float) -> int:
    """How far from its centre any entity's ink lies: the outline and its blur each add a pixel."""
    return int(radius(side, SIZES[-1])) + 2


def vertices(side: float, shape: int, size: int) -> NDArray[np.int32]:
    """An upright polygon's corners, as (x, y) from its centre."""
    if shape == SQUARE:
        return np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.int32) * _half_square(side, size)
    turns = np.linspace(0, 2 * np.pi, _CORNERS[shape], endpoint=False)
    corners = int(radius(side, size)) * np.stack([np.sin(turns), -np.cos(turns)], -1)
    return np.array(corners.round(9), np.int32)  # unrounded, half of 48 would truncate to 23


def rotation(angle: int, centre: int = 0) -> Array:
    """The affine map `[2, 3]` that turns (x, y) about (centre, centre)."""
    return cv2.getRotationMatrix2D((centre, centre), 45 * angle - 135, 1)


def sprite(side: float, shape: int, size: int, color: int, angle: int) -> Array:
    """An entity in ink, at the centre of a square that just holds any entity of its slot."""
    centre = reach(side)
    layer = np.zeros((2 * centre + 1, 2 * centre + 1), np.uint8)
    fill = BLACK - _GREYS[color]
    if shape == CIRCLE:
        for ink, thickness in ((fill, cv2.FILLED), (BLACK, 2)):
            cv2.circle(layer, (centre, centre), int(radius(side, size)), ink, thickness)
    else:
        corners = vertices(side, shape, size) + centre
        cv2.fillConvexPoly(layer, corners, fill)
        cv2.polylines(layer, [corners], True, BLACK, 2)
    return cv2.warpAffine(layer, rotation(angle, centre), layer.shape, flags=cv2.INTER_LINEAR)


def appearance(configuration: Configuration, panels: Array) -> Array:
    """`panels` without angles, and with one level for the sizes of a square that are drawn alike.

    Panels that have the same pixels have the same appearance.
    """
    looks = panels[..., :ANGLE].copy()
    for component, entities in configuration.parts(looks):
        for size in component.sizes:
            if (least := sizes_alike(component, size)[0]) != size:
                squares = (entities[..., TYPE] == SQUARE) & (entities[..., SIZE] == size)
                entities[..., SIZE][squares] = least
    return looks


@cache
def sizes_alike(component: Component, size: int) -> list[int]:
    """The sizes at which a square has the same pixels as at `size`."""
    half = partial(_half_square, component.side)
    return [other for other in component.sizes if half(other) == half(size)]


def _half_square(side: float, size: int) -> int:
    return int(radius(side, size) / math.sqrt(2))

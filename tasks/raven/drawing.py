"""Composing batches of panels from an atlas of every entity that a component can show."""

from functools import cache
from itertools import product

import numpy as np
import torch
from torch import Tensor

from ..sprites import SIDE, Atlas
from .configurations import EMPTY, TYPE, Configuration
from .shapes import BLACK, pixel, reach, sprite


def draw_panels(configuration: Configuration, panels: Tensor) -> Tensor:
    """The grey images of `panels` `[..., slots, 4]`, uint8 `[..., 160, 160]`."""
    canvas = panels.new_zeros((*panels.shape[:-2], SIDE, SIDE), dtype=torch.uint8)
    # The slots of one component never overlap, so only the order of the components matters.
    for component, span in zip(configuration.components, configuration.spans, strict=True):
        atlas, margin = _atlas(component.side, component.levels), reach(component.side)
        sprites = _sprite_numbers(panels[..., span, :], component.levels)
        for slot, (row, column) in enumerate(component.centres):
            atlas.stamp(canvas, sprites[..., slot], pixel(row) - margin, pixel(column) - margin)
    if configuration.divider:
        canvas.select(-1 if configuration.divider == "column" else -2, SIDE // 2).fill_(BLACK)
    return canvas.bitwise_not_()


@cache
def _atlas(side: float, levels: tuple[range, ...]) -> Atlas:
    """A blank, and then every combination of `levels`."""
    sprites = [sprite(side, *entity) for entity in product(*levels)]
    return Atlas(np.stack([np.zeros_like(sprites[0]), *sprites]))


def _sprite_numbers(entities: Tensor, levels: tuple[range, ...]) -> Tensor:
    numbers = torch.zeros_like(entities[..., TYPE], dtype=torch.long)
    for level, choices in zip(entities.unbind(-1), levels, strict=True):
        numbers = numbers * len(choices) + level - choices.start
    return (numbers + 1) * (entities[..., TYPE] != EMPTY)

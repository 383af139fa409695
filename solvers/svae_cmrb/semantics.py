"""An object's attributes as levels `[..., 4]`, and as the one-hot blocks of the semantic code."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rpmbench.nn import constant

EMPTY = -1
ATTRIBUTES = ("type", "size", "color", "angle")
TYPES = ("triangle", "square", "pentagon", "hexagon", "circle")  # from level 1
LEVELS = (range(1, 6), range(6), range(10), range(8))
PERIODS = (8, 2, 8, 4, 1)  # the angles that each type can tell apart
BLOCKS = [*map(len, LEVELS), 1]  # the last says that the cell is empty
WIDTH = sum(BLOCKS)


def to_code(objects: Tensor) -> Tensor:
    empty = objects[..., :1] == EMPTY
    kind, size, colour, angle = (
        (objects - constant((1, 0, 0, 0), objects.device)).clamp(min=0).unbind(-1)
    )
    levels = (kind, size, colour, angle % constant(PERIODS, objects.device)[kind])
    blocks = torch.cat(list(map(F.one_hot, levels, BLOCKS[:-1], strict=True)), dim=-1)
    return torch.cat([blocks * ~empty, empty], dim=-1).float()


def from_code(code: Tensor, may_be_empty: bool) -> Tensor:
    *blocks, empty = code.split(BLOCKS, dim=-1)
    objects = torch.stack([block.argmax(-1) for block in blocks], dim=-1)
    objects[..., 0] += 1
    return objects.masked_fill(empty > 0.5, EMPTY) if may_be_empty else objects


def describe(kind: int, size: int, colour: int, angle: int) -> str:
    return f"{TYPES[kind - 1]} (size {size}, colour {colour})"

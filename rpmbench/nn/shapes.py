"""Holding a token network to what it declares, before an objective relies on it."""

import torch

from ..errors import UserError
from .model import Model, TokenNetwork, TokenShape


@torch.no_grad()
def probed_shape(model: Model, name: str, needs_patterns: bool) -> TokenShape:
    if not isinstance(model, TokenNetwork):
        raise UserError(f"{name} lists tokens among its features, but builds no TokenNetwork.")
    shape, pixels = model.shape, model.pixels
    if shape.pixels != pixels:
        raise UserError(
            f"{name} takes {pixels} pixels, so give its TokenShape pixels={pixels} too."
        )
    tokens = model.eval().encode(torch.ones(1, 16, pixels, pixels))[0]
    reading = model.reason(tokens[:, :8], tokens[:, 8:])
    model.train()
    promises = {
        "tokens": (tokens, (1, 16, shape.tokens, shape.width), True),
        "patterns": (reading.patterns, (1, 8, shape.patterns, shape.pattern_width), needs_patterns),
        "token_scores": (reading.token_scores, (1, 8, shape.tokens), shape.apart),
    }
    for what, (tensor, promised, needed) in promises.items():
        if needed and (found := None if tensor is None else tuple(tensor.shape)) != promised:
            raise UserError(
                f"For one puzzle, {name} must give {what} of shape {promised}, not {found}."
            )
    return shape

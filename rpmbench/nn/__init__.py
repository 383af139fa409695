"""The torch side of the plugin interfaces, and the network blocks that plugins share."""

from .attention import Transformer, gather
from .model import Model, Reading, Terms, TokenNetwork, TokenShape
from .objective import ObjectiveModule, Pass
from .precision import without_autocast

__all__ = [
    "Model",
    "ObjectiveModule",
    "Pass",
    "Reading",
    "Terms",
    "TokenNetwork",
    "TokenShape",
    "Transformer",
    "gather",
    "without_autocast",
]

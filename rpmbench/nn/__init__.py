"""The torch side of the plugin interfaces, and the network blocks that plugins share."""

from ..runtime.devices import without_autocast
from ..runtime.distributed import share_first, share_mean
from .attention import Attend, Transformer, gather
from .constants import constant
from .fixed import FixedEncoder
from .greys import grey_histogram
from .model import Artist, Explanation, Model, Reading, Terms, TokenNetwork, TokenShape
from .modes import frozen_statistics
from .objective import ObjectiveModule, Pass, Verifier
from .plain import as_model, unwrapped

__all__ = [
    "Artist",
    "Attend",
    "Explanation",
    "FixedEncoder",
    "Model",
    "ObjectiveModule",
    "Pass",
    "Reading",
    "Terms",
    "TokenNetwork",
    "TokenShape",
    "Transformer",
    "Verifier",
    "as_model",
    "constant",
    "frozen_statistics",
    "gather",
    "grey_histogram",
    "share_first",
    "share_mean",
    "unwrapped",
    "without_autocast",
]

"""The user's files: found in a folder or an archive, decoded once, and kept in a cache."""

from .cache import Cache
from .npz import Arrays, BadFileError, load_arrays, mark_exported
from .objects import training_objects
from .opening import absolute, open_cache
from .reader import Entry, Puzzle, Reader

__all__ = [
    "Arrays",
    "BadFileError",
    "Cache",
    "Entry",
    "Puzzle",
    "Reader",
    "absolute",
    "load_arrays",
    "mark_exported",
    "open_cache",
    "training_objects",
]

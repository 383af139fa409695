"""Puzzles, from a task's generators or from the user's files."""

from .batch import Batch, Judge, hash_images
from .files.npz import Arrays, BadFileError, load_arrays
from .files.reader import Entry, Puzzle, Reader
from .generator import Generator, Symbols
from .puzzles import UNLIMITED, Fetched, Index, Puzzles, Subset
from .resize import resize
from .splits import Splits, open_splits
from .vote import blind_vote

__all__ = [
    "UNLIMITED",
    "Arrays",
    "BadFileError",
    "Batch",
    "Entry",
    "Fetched",
    "Generator",
    "Index",
    "Judge",
    "Puzzle",
    "Puzzles",
    "Reader",
    "Splits",
    "Subset",
    "Symbols",
    "blind_vote",
    "hash_images",
    "load_arrays",
    "open_splits",
    "resize",
]

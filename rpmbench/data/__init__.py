"""Puzzles, from a task's generators or from the user's files."""

from .generator import Generator, Symbols
from .resize import resize

__all__ = ["Generator", "Symbols", "resize"]

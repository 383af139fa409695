"""The results store: what a run keeps, how it is written and read, and unfinished runs."""

from .summaries import Generation, Heatmap, Result, Summary
lazy from .store import DEFAULT_STORE, Groups, Store

__all__ = ["DEFAULT_STORE", "Generation", "Groups", "Heatmap", "Result", "Store", "Summary"]

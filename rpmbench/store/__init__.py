"""The results store: what a run keeps, how it is written and read, and unfinished runs."""

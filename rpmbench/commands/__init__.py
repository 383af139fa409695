"""The Python API: one module for each command. `cli` only wraps them."""

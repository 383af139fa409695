"""The Python API. Each function checks its arguments and calls the folder that does the work."""

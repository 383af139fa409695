"""The built-in tasks, and what their generators share."""

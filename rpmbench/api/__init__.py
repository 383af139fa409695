"""What a plugin implements: a task, a solver or an objective, and the hooks that register it."""

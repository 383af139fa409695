"""The one building block of venn's learned parts."""

from torch import nn


def mlp(inputs: int, hidden: int, outputs: int, silent: bool = False) -> nn.Sequential:
    """A `silent` one gives zeros until it has learned better."""
    last = nn.Linear(hidden, outputs)
    if silent:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), last)

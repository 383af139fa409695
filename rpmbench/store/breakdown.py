"""The groups that a split's puzzles fall into, from the labels that a run stores."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from ..reporting.measures import WHOLE

Masks = dict[str, NDArray[np.bool_]]

NO_RULE = ("", "none")


def groups(puzzles: xr.Dataset) -> dict[str, Masks]:
    """A puzzle is in the group of every rule, and every component, that it has."""
    configuration = puzzles["configuration"].values
    found: dict[str, Masks] = {
        WHOLE: {WHOLE: np.ones(len(configuration), bool)},
        "configuration": {
            str(name): configuration == name for name in dict.fromkeys(configuration)
        },
        "rule": {},
        "component": {},
    }
    if "rules" in puzzles:
        rules: NDArray[Any] = puzzles["rules"].values.astype(object)
        for at, factor in enumerate(puzzles["factor"].values):
            for value in sorted(set(rules[..., at].flat).difference(NO_RULE)):
                found["rule"][f"{factor} {value}"] = (rules[..., at] == value).any(1)
        for at, slot in enumerate(puzzles["slot"].values):
            if (present := rules[:, at, 0] != "").any():
                found["component"][str(slot)] = present
    return found

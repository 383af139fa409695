"""From a forecast to the objects of a ninth panel."""

import torch

from .reasoning import RULED, Forecast, Objects
from .semantics import EMPTY, LEVELS


def imagine(forecast: Forecast, cells: int, rng: torch.Generator | None) -> Objects:
    """What is not predicted is random. Without `rng` it is as in the eighth panel."""
    values, eighth = forecast.values, forecast.eighth
    mask = values.get("position") or eighth.values.get("position") or 1
    occupied = [cell for cell in range(cells) if mask >> cell & 1]
    count = values.get("count", len(occupied))
    if count != len(occupied) or (rng and cells > 1 and "position" not in values):
        order = torch.randperm(cells, generator=rng).tolist() if rng else list(range(cells))
        occupied = order[:count]

    objects = [[EMPTY] * 4 for _ in range(cells)]
    models = eighth.objects or [[levels[0] for levels in LEVELS]]
    for place, cell in enumerate(occupied):
        objects[cell] = list(models[place % len(models)])
        for at, name in enumerate(RULED):
            if name in values:
                objects[cell][at] = values[name]
            elif rng and at not in forecast.lasting and name not in forecast.uniform:
                pick = torch.randint(len(LEVELS[at]), (), generator=rng)
                objects[cell][at] = LEVELS[at][int(pick)]
    return objects

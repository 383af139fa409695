"""What a run keeps, as labelled arrays: scores, curves and weights, and their summaries."""

import platform
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import numpy as np
import safetensors.torch
import torch
import xarray as xr

from ..api.plugin import TaskInfo
from ..runtime import devices, distributed
from ..training.loop import History
from ..training.scoring import Columns
from .summaries import WHOLE

LIBRARIES = ("rpmbench", "torch", "numpy", "xarray", "zarr")
NO_RULE = ("", "none")
_LABELS = {"scores", "correct", "answer", "rules", "configuration", "number", "context"}


def scored(columns: Columns, task: TaskInfo) -> xr.Dataset:
    """One split's puzzles. Labels are spelt out, so that a run needs no plugin to be read."""
    puzzles = xr.Dataset(
        {name: ("puzzle", values) for name, values in columns.items() if values.ndim == 1}
    )
    puzzles["scores"] = ("puzzle", "option"), columns["scores"]
    puzzles["configuration"] = "puzzle", _text(task.configurations)[columns["configuration"]]
    if task.rules:
        spelt = [
            _text([*values, ""])[columns["rules"][..., index]]  # -1 picks the empty name
            for index, values in enumerate(task.rules.factors.values())
        ]
        puzzles["rules"] = ("puzzle", "slot", "factor"), np.stack(spelt, axis=-1)
        puzzles["slot"], puzzles["factor"] = _text(task.rules.slots), _text([*task.rules.factors])
    return puzzles


def summary(splits: Sequence[xr.Dataset]) -> dict[str, Any]:
    """The fields of a `Result` that follow from its scored puzzles."""
    puzzles = xr.concat(splits, "puzzle")
    metrics = {str(name): puzzles[name].values for name in puzzles if name not in _LABELS}
    columns = {"accuracy": puzzles["correct"].values, **metrics}
    breakdown = {
        by: {group: _means(columns, mask) for group, mask in masks.items()}
        for by, masks in subsets(puzzles).items()
    }
    overall = {name: mean for name, (mean, _) in breakdown[WHOLE][WHOLE].items()}
    return {
        "n": puzzles.sizes["puzzle"],
        "accuracy": overall.pop("accuracy"),
        "by_configuration": {
            name: means["accuracy"][0] for name, means in breakdown["configuration"].items()
        },
        "metrics": overall,
        "breakdown": breakdown,
    }


def subsets(puzzles: xr.Dataset) -> dict[str, Columns]:
    """A puzzle is in the subset of its configuration, and of each rule and component in it."""
    configuration = puzzles["configuration"].values
    found: dict[str, Columns] = {
        WHOLE: {WHOLE: np.ones(len(configuration), bool)},
        "configuration": {name: configuration == name for name in dict.fromkeys(configuration)},
        "rule": {},
        "component": {},
    }
    if "rules" in puzzles:
        rules = puzzles["rules"].values.astype(object)
        for at, factor in enumerate(puzzles["factor"].values):
            for value in sorted(set(rules[..., at].flat).difference(NO_RULE)):
                found["rule"][f"{factor} {value}"] = (rules[..., at] == value).any(1)
        for at, slot in enumerate(puzzles["slot"].values):
            if (present := rules[:, at, 0] != "").any():
                found["component"][str(slot)] = present
    return found


def curves(history: History) -> xr.Dataset:
    names = dict.fromkeys(name for point in history.points for name in point)
    columns = {name: [point.get(name, np.nan) for point in history.points] for name in names}
    stages = _text([str(stage) for stage in columns.pop("stage", [])])
    variables = {name: ("step", values) for name, values in columns.items()}
    return xr.Dataset({**variables, "stage": ("step", stages)})


def model(trainable: torch.nn.Module, trained_on: torch.Tensor) -> xr.Dataset:
    """The weights, as the bytes of a safetensors file, and the contexts that they have seen."""
    weights = np.frombuffer(pack(trainable), np.uint8)
    return xr.Dataset({"weights": ("byte", weights), "trained_on": ("context", trained_on.numpy())})


def pack(module: torch.nn.Module, **more: torch.Tensor) -> bytes:
    state = {name: value.cpu().contiguous().clone() for name, value in module.state_dict().items()}
    return safetensors.torch.save(state | more)


def weights(stored: xr.Dataset) -> dict[str, torch.Tensor]:
    return safetensors.torch.load(stored["weights"].values.tobytes())


def trained_on(stored: xr.Dataset) -> torch.Tensor:
    return torch.tensor(stored["trained_on"].values)


def provenance(began: float, device: torch.device, precision: str = "fp32") -> dict[str, Any]:
    """The fields of a summary that say when and where it was made, and how long that took."""
    return {
        "seconds": time.perf_counter() - began,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "environment": {
            "device": device.type,
            "hardware": devices.hardware(device),
            "processes": str(distributed.world_size()),
            "precision": precision,
            "platform": platform.platform(),
            "python": platform.python_version(),
            **{name: version(name) for name in LIBRARIES},
        },
    }


def _text(names: Sequence[str]) -> np.ndarray[Any, np.dtype[np.object_]]:
    return np.array(names, dtype=object)  # which zarr stores as variable-length strings


def _means(columns: Columns, mask: np.ndarray[Any, Any]) -> dict[str, list[float]]:
    """Each column's mean and count, over the puzzles that it applies to."""
    kept = {name: values[mask & ~np.isnan(values)] for name, values in columns.items()}
    return {
        name: [float(values.mean(dtype=np.float64)), len(values)]
        for name, values in kept.items()
        if len(values)
    }

"""A few numbers that sum up how training starts: the initial weights and the first gradient.

They show changes that trained weights cannot, such as another pretrained encoder or another loss.
"""

from collections.abc import Iterable
from math import log
from typing import Any

lazy import torch
lazy from torch import Tensor

from ..api.plugin import PHASES
lazy from ..data import Batch
lazy from ..runtime.seeding import random_streams, reproducible
lazy from ..training import ModelWithObjectives, total_loss

Signature = dict[str, Any]  # "streams", and a list of numbers for each part that it has

# Well above any rounding.
TOLERANCES = {"initial weights": 1e-3, "first gradient": 1e-2, "running statistics": 1e-2}


def signature_of(trainable: ModelWithObjectives, batch: Batch, trains: bool) -> Signature:
    """Of an untrained `trainable`, which is of no use afterwards."""
    device = batch.images.device
    each = [_sketch([weight]) for weight in trainable.state_dict().values()]
    signature = {
        "streams": random_streams(device),
        "initial weights": [sum(column) for column in zip(*each, strict=True)],
    }
    if trains:
        with reproducible(device):
            for phase in PHASES if trainable.refines else PHASES[:1]:
                loss = total_loss(trainable.train()(batch, phase))
                if loss.requires_grad:
                    loss.backward()
        gradients = (weight.grad for weight in trainable.parameters())
        signature["first gradient"] = _sketch(grad for grad in gradients if grad is not None)
        signature["running statistics"] = _sketch(trainable.buffers())
    return signature


def differences(then: Signature, now: Signature) -> list[str]:
    """The parts that differ. Nothing can be told where the random numbers are not the same."""
    if then.get("streams") != now.get("streams"):
        return []
    return [
        part
        for part, tolerance in TOLERANCES.items()
        if part in then and part in now
        if any(abs(old - new) > tolerance for old, new in zip(then[part], now[part], strict=False))
    ]


def repeatable(first: Signature, second: Signature) -> Signature:
    """Without the parts that a solver draws from a generator which cannot be seeded."""
    return {part: first[part] for part in first if part not in differences(first, second)}


def _sketch(tensors: Iterable[Tensor]) -> list[float]:
    """The length of their values as one vector, and its direction along two fixed others."""
    totals, start = torch.zeros(3, dtype=torch.float64), 1
    for tensor in tensors:
        for piece in tensor.detach().to_dense().flatten().split(2**20):
            values = piece.cpu().real.double().nan_to_num(0, 0, 0)
            angles = torch.arange(start, start := start + len(values)).double() ** 1.5
            totals += torch.stack([values, angles.cos(), angles.sin()]) @ values
    length = float(totals[0].sqrt())
    return [log(length), *(totals[1:] / length).tolist()] if length else [0.0, 0.0, 0.0]

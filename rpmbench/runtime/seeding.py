"""Seeding every generator that a plugin may draw from, without disturbing the caller's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from .devices import full_precision

CPU = torch.device("cpu")


def mixed_seed(*entropy: int) -> int:
    return int(np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0])


def seed_all(device: torch.device, seed: int) -> None:
    """`torch.manual_seed` is many times slower."""
    random.seed(seed)
    np.random.seed(divmod(seed, 2**32))
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        torch.get_device_module(device).manual_seed(seed)


class RandomState:
    """Every generator's, as it is now."""

    def __init__(self, device: torch.device) -> None:
        self._python, self._numpy = random.getstate(), np.random.get_state()
        owners = [torch] if device.type == "cpu" else [torch, torch.get_device_module(device)]
        self._torch = [(owner, owner.get_rng_state()) for owner in owners]

    def restore(self) -> None:
        random.setstate(self._python)
        np.random.set_state(self._numpy)
        for owner, state in self._torch:
            owner.set_rng_state(state)


def random_streams(device: torch.device) -> str:
    """Where this is the same, a seed gives the same numbers."""
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    return f"{kind}, torch {torch.__version__}, numpy {np.__version__}"


@contextmanager
def seeded(device: torch.device = CPU, seed: int = 0) -> Iterator[None]:
    """Afterwards every generator is as it was before."""
    before = RandomState(device)
    seed_all(device, seed)
    try:
        yield
    finally:
        before.restore()


@contextmanager
def reproducible(device: torch.device, seed: int = 0) -> Iterator[None]:
    """For scoring: seeded, and in full fp32."""
    with seeded(device, seed), full_precision():
        yield

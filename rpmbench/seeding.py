"""Seeding every generator that a plugin may draw from, without disturbing the caller's."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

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


@contextmanager
def seeded(device: torch.device = CPU, seed: int = 0) -> Iterator[None]:
    """Afterwards every generator is as it was before."""
    python, numpy = random.getstate(), np.random.get_state()
    forked = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(forked, device_type=device.type):
        seed_all(device, seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)

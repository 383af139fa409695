"""These tests need a CUDA GPU, or a simulator of one that was imported before them."""

import sys
import warnings
from contextlib import contextmanager

import pytest
import torch

CUDA = torch.device("cuda")
SIMULATOR = sys.modules.get("simdevice")


@pytest.fixture(autouse=True)
def _needs_a_gpu():
    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@contextmanager
def never_waiting():
    """Fails if anything in it waits for the device, or uploads to it."""
    before = SIMULATOR and SIMULATOR.EVENTS.copy()
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert not (SIMULATOR and SIMULATOR.EVENTS - before)

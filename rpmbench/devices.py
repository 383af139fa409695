"""Choosing a device, and what follows from it: precision, and the record of the hardware."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import torch

from .errors import UserError, unknown

NAMES = ("auto", "cpu", "cuda", "mps")


def choose(name: str) -> torch.device:
    if name not in NAMES:
        raise unknown("--device", name, NAMES)
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name != "cpu" and not getattr(torch, name).is_available():
        raise UserError(
            f"--device {name} was asked for, but torch {torch.__version__} finds no such GPU. "
            f"Use --device cpu, or install a build of torch for {name.upper()}."
        )
    if name == "cpu":
        _keep_freed_memory()
    return torch.device(name)


def precision(device: torch.device) -> str:
    """What training computes in. Scoring is always in fp32."""
    native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return "bf16" if native else "fp32"


def autocast(device: torch.device) -> AbstractContextManager[object]:
    if precision(device) == "fp32":
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)  # a graph has no cache


@contextmanager
def full_precision() -> Iterator[None]:
    """Without TF32, which cuDNN otherwise takes fp32 to mean."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    usual, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = usual


@contextmanager
def explaining_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError("The GPU ran out of memory. Try a smaller train.micro_batch.") from None


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    facts = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    return f"{model[1] if model else platform.machine()}, {torch.get_num_threads()} threads"


def _keep_freed_memory() -> None:
    """Stop glibc handing each activation back to the kernel, only to fault it in again."""
    if platform.libc_ver()[0] == "glibc":
        m_trim_threshold, m_mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(m_trim_threshold, 2**31 - 1)
        libc.mallopt(m_mmap_max, 0)

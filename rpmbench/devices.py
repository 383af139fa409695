"""Choosing a device, and what follows from it: precision, and the record of the hardware."""

import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, get_args

import torch

from .errors import UserError, unknown

NAMES = ("auto", "cpu", "cuda", "mps")
Precision = Literal["fp32", "bf16"]
PRECISIONS = ("auto", *get_args(Precision))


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
    return torch.device(name)


def precision(name: str, device: torch.device) -> Precision:
    """What training computes in. Scoring is always in fp32."""
    if name not in PRECISIONS:
        raise unknown("--precision", name, PRECISIONS)
    if name == "fp32":
        return "fp32"
    if _has_bf16(device):
        return "bf16"
    if name == "bf16":
        raise UserError(
            f"--precision bf16 was asked for, but {hardware(device)} could only emulate it, "
            "which is many times slower. Use --precision fp32."
        )
    return "fp32"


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
def explaining_failures() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise UserError("The GPU ran out of memory. Try a smaller train.micro_batch.") from None
    except (RuntimeError, MemoryError) as error:
        if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
            advice = "Try a smaller train.micro_batch, or a smaller model."
            raise UserError(f"The machine ran out of memory. {advice} ({error})") from None
        if "bfloat16" in str(error).lower():
            error.add_note("Training is under bf16 autocast here. --precision fp32 turns that off.")
        raise


def hardware(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    facts = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", facts.read_text()) if facts.exists() else None
    threads = torch.get_num_threads()
    return f"{model[1] if model else platform.machine()}, {threads} thread{'s' * (threads > 1)}"


def _has_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # The first is what the processor has, and the others what torch and oneDNN may use of it.
    return (
        device.type == "cpu"
        and torch.cpu.get_capabilities().get("avx512_bf16", False)
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )

"""Choosing a device, and what follows from it: precision, and the record of the hardware."""

import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, get_args

import torch

from ..errors import UserError, check_choice

NAMES = ("auto", "cpu", "cuda", "mps")
Precision = Literal["fp32", "bf16"]
PRECISIONS = ("auto", *get_args(Precision))
WORKLOADS = 2**25, 2**29  # the least and most bytes of panels that a GPU is given at once
_HELP = (
    "Install a build of torch that suits the card and its driver (see the README), "
    "or use --device cpu."
)


def choose(name: str) -> torch.device:
    if check_choice("--device", name, NAMES) == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
        if name == "cpu" and _has_a_card():
            raise UserError(f"There is a GPU, but torch {torch.__version__} cannot use it. {_HELP}")
    if name != "cpu" and not getattr(torch, name).is_available():
        raise UserError(
            f"--device {name} was asked for, but torch {torch.__version__} finds no such GPU. "
            + (_HELP if name == "cuda" else "Use --device cpu.")
        )
    return torch.device(name)


def precision(name: str, device: torch.device) -> Precision:
    """What training computes in. Scoring is always in fp32."""
    if check_choice("--precision", name, PRECISIONS) == "fp32":
        return "fp32"
    if _has_bf16(device):
        return "bf16"
    if name == "bf16":
        raise UserError(
            f"--precision bf16 was asked for, but {hardware(device)} could only emulate it, "
            "which is many times slower. Use --precision fp32."
        )
    return "fp32"


def free_memory(device: torch.device) -> int:
    return torch.cuda.mem_get_info(device)[0]


def workload(device: torch.device) -> int:
    """How many bytes of panels to prepare at once. Working on them takes several times as many."""
    if device.type == "cpu":
        return 0
    least, most = WORKLOADS
    return min(most, max(least, free_memory(device) // 64)) if device.type == "cuda" else least


@contextmanager
def without_autocast() -> Iterator[None]:
    """Within this, fp32 inputs give fp32 results."""
    with torch.autocast("cuda", enabled=False), torch.autocast("cpu", enabled=False):
        yield


@contextmanager
def full_precision() -> Iterator[None]:
    """Within this fp32 means fp32, and not TF32 or bf16, whatever the caller has allowed.

    torch has an old and a new set of switches, and refuses to read the old while they disagree.
    """
    backends: Any = torch.backends
    cudnn, mkldnn = backends.cudnn, backends.mkldnn
    switches = (backends.cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn)

    def set_new(precisions: Sequence[str]) -> None:
        for switch, value in zip(switches, precisions, strict=True):
            switch.fp32_precision = value

    def set_all(matmul: str, allow_tf32: bool, precisions: Sequence[str]) -> None:
        torch.set_float32_matmul_precision(matmul)
        cudnn.allow_tf32 = allow_tf32
        set_new(precisions)

    usual, exact = [switch.fp32_precision for switch in switches], ["ieee"] * len(switches)
    set_new(exact)
    matmul, allow_tf32 = torch.get_float32_matmul_precision(), True
    with suppress(RuntimeError):  # it now disagrees just if it is true
        allow_tf32 = cudnn.allow_tf32
    set_all("highest", False, exact)
    try:
        with without_autocast():
            yield
    finally:
        set_all(matmul, allow_tf32, usual)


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
        if "no kernel image is available" in str(error):
            raise UserError(
                f"torch {torch.__version__} has no code for this GPU. {_HELP}"
            ) from None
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


def _has_a_card() -> bool:
    """torch counts cards even if their driver is too old for it. Slurm says what it allotted."""
    return torch.cuda.device_count() > 0 or os.environ.get("SLURM_GPUS_ON_NODE", "0") != "0"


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

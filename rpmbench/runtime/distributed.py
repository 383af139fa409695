"""The processes of one run under `torchrun`. With a single process, all of this does nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn

from ..console import silenced
from ..errors import UserError

PATIENCE = timedelta(hours=6)  # the first rank may have a whole dataset to import


def world_size() -> int:
    return dist.get_world_size() if _joined() else 1


def rank() -> int:
    return dist.get_rank() if _joined() else 0


@contextmanager
def process_group(device: torch.device) -> Iterator[None]:
    """Join the other processes that `torchrun` started, if any. Only the first one speaks."""
    joining = "TORCHELASTIC_RUN_ID" in os.environ and not _joined()
    if joining:
        if device.type == "cuda":
            _take_a_card()
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE)
    with silenced(rank() > 0):
        yield
    if joining:  # not after an error, when it would wait for ranks that are waiting for this one
        dist.destroy_process_group()


def on_rank_zero[T](work: Callable[[], T]) -> T:
    """The first rank does `work`, and every rank gets its result or its `UserError`."""
    if world_size() == 1:
        return work()
    outcome: list[Any] = [None]
    if rank() == 0:
        try:
            outcome = [work()]
        except UserError as error:
            outcome = [UserError(str(error))]
    dist.broadcast_object_list(outcome)
    if isinstance(outcome[0], UserError):
        raise outcome[0]
    return outcome[0]


def all_gather[T](own: T) -> list[T]:
    """Each rank's value, in order."""
    every = [own] * world_size()
    if world_size() > 1:
        dist.all_gather_object(every, own)
    return every


def any_rank(flag: bool, device: torch.device) -> bool:
    return bool(share_mean(torch.tensor(float(flag), device=device))) if world_size() > 1 else flag


def share_mean(tensor: Tensor) -> Tensor:
    """Replace a tensor, in place, with its mean over the ranks."""
    if world_size() > 1:
        dist.all_reduce(tensor)
        tensor /= world_size()
    return tensor


def share_first(tensor: Tensor) -> Tensor:
    """Replace a tensor, in place, with the first rank's."""
    if world_size() > 1:
        dist.broadcast(tensor, 0)
    return tensor


@torch.no_grad()
def share_buffers(module: nn.Module) -> None:
    """Average what each rank has gathered alone, such as BatchNorm's statistics."""
    if world_size() == 1:
        return
    saved, named = module.state_dict(), module.named_buffers()
    buffers = [buffer for name, buffer in named if name in saved and buffer.is_floating_point()]
    if buffers:
        means = share_mean(torch.cat([buffer.flatten() for buffer in buffers]))
        for buffer, mean in zip(buffers, means.split([*map(Tensor.numel, buffers)]), strict=True):
            buffer.copy_(mean.view_as(buffer))


def _take_a_card() -> None:
    wanted, cards = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
    if wanted > cards:
        raise UserError(
            f"torchrun started {wanted} processes here, and each needs a GPU of its own. "
            f"Give it --nproc-per-node {cards}, or use --device cpu."
        )
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()

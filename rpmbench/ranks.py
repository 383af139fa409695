"""The processes of one run under `torchrun`. With a single process, all of this does nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
from torch import Tensor, distributed, nn

from .errors import UserError
from .progress import silenced

PATIENCE = timedelta(hours=6)  # the first rank may have a whole dataset to import


def size() -> int:
    return distributed.get_world_size() if _joined() else 1


def rank() -> int:
    return distributed.get_rank() if _joined() else 0


@contextmanager
def together(device: torch.device) -> Iterator[None]:
    """Join the other processes that `torchrun` started, if any. Only the first one speaks."""
    joining = "TORCHELASTIC_RUN_ID" in os.environ and not _joined()
    if joining:
        if device.type == "cuda":
            _take_a_card()
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=PATIENCE
        )
    with silenced(rank() > 0):
        yield
    if joining:  # not after an error, when it would wait for ranks that are waiting for this one
        distributed.destroy_process_group()


def on_first[T](work: Callable[[], T]) -> T:
    """The first rank does `work`, and every rank gets its result or its `UserError`."""
    if size() == 1:
        return work()
    outcome: list[Any] = [None]
    if rank() == 0:
        try:
            outcome = [work()]
        except UserError as error:
            outcome = [UserError(str(error))]
    distributed.broadcast_object_list(outcome)
    if isinstance(outcome[0], UserError):
        raise outcome[0]
    return outcome[0]


def collect[T](own: T) -> list[T]:
    """Each rank's value, in order."""
    every = [own] * size()
    if size() > 1:
        distributed.all_gather_object(every, own)
    return every


def anyone(flag: bool, device: torch.device) -> bool:
    return bool(share_mean(torch.tensor(float(flag), device=device))) if size() > 1 else flag


def share_mean(tensor: Tensor) -> Tensor:
    """Replace a tensor, in place, with its mean over the ranks."""
    if size() > 1:
        distributed.all_reduce(tensor)
        tensor /= size()
    return tensor


def share_first(tensor: Tensor) -> Tensor:
    """Replace a tensor, in place, with the first rank's."""
    if size() > 1:
        distributed.broadcast(tensor, 0)
    return tensor


@torch.no_grad()
def share_buffers(module: nn.Module) -> None:
    """Average what each rank has gathered alone, such as BatchNorm's statistics."""
    if size() == 1:
        return
    saved = module.state_dict()
    buffers = [
        one for name, one in module.named_buffers() if name in saved and one.is_floating_point()
    ]
    if buffers:
        means = share_mean(torch.cat([one.flatten() for one in buffers]))
        for one, mean in zip(buffers, means.split([one.numel() for one in buffers]), strict=True):
            one.copy_(mean.view_as(one))


def _take_a_card() -> None:
    wanted, cards = int(os.environ["LOCAL_WORLD_SIZE"]), torch.cuda.device_count()
    if wanted > cards:
        raise UserError(
            f"torchrun started {wanted} processes here, and each needs a GPU of its own. "
            f"Give it --nproc-per-node {cards}, or use --device cpu."
        )
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))


def _joined() -> bool:
    return distributed.is_available() and distributed.is_initialized()

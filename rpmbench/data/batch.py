"""Puzzles as tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from ..api.plugin import Supervision


@dataclass(frozen=True)
class Batch:
    """Puzzles with their labels. Of all this, a solver that is being scored sees only `panels`."""

    images: Tensor  # uint8 [B, 16, H, W]: eight of context in reading order, then eight options
    answer: Tensor  # [B], 0 to 7
    # [B, slots, factors]; -1 throughout a slot that the puzzle lacks. Only for parts that need it.
    rules: Tensor
    configuration: Tensor  # [B], an index into the task's configurations
    number: Tensor  # [B]: the number in its file's name, or its place among those generated
    # [B, 16, slots, attributes], in training only, and only for a solver that learns from them
    objects: Tensor | None = None
    turned: Tensor | None = None  # bool [B, 16]: the panels that augmentation mirrored or turned
    tokens: Tensor | None = None  # [B, 16, N, d], in training, from a `FixedEncoder`

    @cached_property
    def panels(self) -> Tensor:
        """The images as floats, from 0 for black to 1 for white."""
        return self.images.float().div_(255)

    def tensors(self) -> dict[str, Tensor]:
        named = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: tensor for name, tensor in named if tensor is not None}

    def map(self, change: Callable[[Tensor], Tensor]) -> Batch:
        return replace(self, **{name: change(tensor) for name, tensor in self.tensors().items()})

    def labelled_for(self, supervision: Supervision) -> Batch:
        """With None in place of the labels that a part with this supervision has not declared."""
        withheld = {"answers": ("rules", "objects"), "rules": ("objects",), "attributes": ()}
        changes: dict[str, Any] = dict.fromkeys(withheld[supervision])
        return replace(self, **changes)

    def __len__(self) -> int:
        return len(self.answer)

    def __getitem__(self, index: Tensor | slice) -> Batch:
        if isinstance(index, slice):
            return self.map(lambda tensor: tensor[index])
        return self.map(lambda tensor: tensor.index_select(0, index))

    def split(self, size: int) -> list[Batch]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    @staticmethod
    def join(batches: Sequence[Batch]) -> Batch:
        parts = [batch.tensors() for batch in batches]
        return Batch(**{name: torch.cat([part[name] for part in parts]) for name in parts[0]})

    def context_keys(self) -> Tensor:
        """A 64-bit hash of each context's pixels, which recognises a puzzle from any source."""
        return hash_images(self.images[:, :8])


def hash_images(images: Tensor) -> Tensor:
    """uint8 `[B, ...]`, with a multiple of eight pixels in each, to int64 `[B]`."""
    words = images.flatten(1).view(torch.int64)
    places = torch.arange(words.shape[1], device=words.device)
    mixed = words + places * 0x1E3779B97F4A7C15
    for multiplier in (0x3F58476D1CE4E5B9, 0x14D049BB133111EB):
        mixed = mixed.bitwise_xor_(mixed >> 31).mul_(multiplier)
    return mixed.bitwise_xor_(mixed >> 31).sum(1)


# Given candidates for the ninth panel `[B, K, H, W]`, says which are right: bool `[B, K]`.
Judge = Callable[[Batch, Tensor], Tensor]

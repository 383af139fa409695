"""A pre-norm Transformer that can skip work whose result is repeated or thrown away."""

from collections.abc import Callable
from math import ceil
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

TOKENS_AT_ONCE = {"cpu": 8192}  # what stays in its cache


def _recomputed_on_cpu(function: Callable[..., Tensor], x: Tensor, *more: Any) -> Tensor:
    """Keep only the inputs for the backward pass, which works the rest out again.

    A CPU loses little time by this and saves much memory. A GPU would lose two fifths of its speed.
    """
    if not x.is_cpu:
        return function(x, *more)
    return checkpoint(function, x, *more, use_reentrant=False, preserve_rng_state=False)


def gather(tokens: Tensor, groups: Tensor) -> Tensor:
    """From tokens `[..., T, d]` and indices `[G, S]` to sequences `[..., G, S, d]`."""
    return tokens.index_select(-2, groups.flatten()).unflatten(-2, groups.shape)


class Attend(nn.Module):
    """Softmax attention, from queries, keys and values `[..., T, d]` to the queries' shape.

    On very many short sequences, torch's kernels and copies cost more than the arithmetic. So
    each head of each token is a row of one product, and a mask keeps the heads apart.
    """

    apart: Tensor

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.register_buffer("apart", torch.eye(heads).log(), persistent=False)

    def forward(self, *qkv: Tensor) -> Tensor:
        width = qkv[0].shape[-1] // self.heads
        query, key, value = (part.reshape(-1, part.shape[-2] * self.heads, width) for part in qkv)
        mask = self.apart.repeat(qkv[0].shape[-2], qkv[1].shape[-2])
        logits = torch.baddbmm(mask, query, key.mT, alpha=width**-0.5)
        # Short rows in bf16 are slow on a CPU, and fast on a GPU.
        weights = logits.softmax(-1, dtype=mask.dtype if logits.is_cpu else logits.dtype)
        return (weights @ value).view_as(qkv[0])


class Layer(nn.Module):
    """Self-attention and then an MLP, each on a residual branch."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.attend = Attend(heads)
        self.attention_norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width, bias=False)
        self.key = nn.Linear(width, width, bias=False)
        self.value = nn.Linear(width, width, bias=False)
        self.output = nn.Linear(width, width)
        self.hidden = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width))
        self.mlp_output = nn.Sequential(nn.GELU(), nn.Linear(width, width))

    def forward(self, x: Tensor, groups: Tensor | None = None, keep: int | None = None) -> Tensor:
        """See `Transformer.forward`."""
        attended = _recomputed_on_cpu(self._attention, x, groups, keep)
        x = x[..., :keep, :] if groups is None else gather(x, groups[:, :keep])
        x = x.to(attended.dtype) + attended  # so that bf16 stays bf16
        return x + _recomputed_on_cpu(self.mlp_output, _recomputed_on_cpu(self.hidden, x))

    def _attention(self, x: Tensor, groups: Tensor | None, keep: int | None) -> Tensor:
        normed = self.attention_norm(x)
        key, value = self.key(normed), self.value(normed)
        if groups is None:
            return self.output(self.attend(self.query(normed[..., :keep, :]), key, value))
        query = gather(self.query(normed), groups[:, :keep])
        return self.output(self.attend(query, gather(key, groups), gather(value, groups)))


class Transformer(nn.Module):
    """Layers, with no positions and no final norm."""

    def __init__(self, width: int, heads: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(depth))

    def forward(self, x: Tensor, groups: Tensor | None = None, keep: int | None = None) -> Tensor:
        """`[B, ..., T, d]` to the same shape.

        With `groups` `[G, S]`, the result is that for `gather(x, groups)`, but the first layer
        projects each token only once. With `keep`, the last layer computes only that many of
        the leading outputs of each sequence.
        """
        tokens = x.shape[:-2].numel() * (x.shape[-2] if groups is None else groups.numel())
        parts = x.chunk(ceil(tokens / TOKENS_AT_ONCE.get(x.device.type, tokens)))
        return torch.cat([self._through_layers(part, groups, keep) for part in parts])

    def _through_layers(self, x: Tensor, groups: Tensor | None, keep: int | None) -> Tensor:
        for index, layer in enumerate(self.layers):
            first, last = index == 0, index == len(self.layers) - 1
            x = layer(x, groups if first else None, keep if last else None)
        return x

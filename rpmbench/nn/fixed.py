"""An encoder with nothing to learn, which can therefore work ahead of training."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

AT_ONCE = 64  # panels, which stay in the CPU's cache


class FixedEncoder(nn.Module, ABC):
    @abstractmethod
    def measure(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Images `[P, H, W]` to tokens `[P, N, d]`. Several threads may call it at once."""

    def read(self, images: Tensor) -> Tensor:
        """uint8 `[..., H, W]` to `[..., N, d]`, on the same device."""
        parts = (part.numpy() for part in images.flatten(0, -3).cpu().split(AT_ONCE))
        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            tokens = np.concatenate([*threads.map(self.measure, parts)])
        return torch.as_tensor(tokens, device=images.device).unflatten(0, images.shape[:-2])

    def forward(self, panels: Tensor) -> Tensor:
        parts = panels.detach().split(AT_ONCE)
        return self.read(torch.cat([(255 * part).round_().byte() for part in parts]))

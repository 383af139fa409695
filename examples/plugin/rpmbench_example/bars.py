"""A generator: small integers first, and pixels only when a batch is asked for."""

import numpy as np
import torch

SIDE, LEVELS = 80, 16
SPLIT_OF_REMAINDER = np.array(["train", "train", "train", "val", "test"])


class BarsGenerator:
    name = "bars"

    def sample(self, rng, count, split):
        starts = rng.integers(3, LEVELS - 2, (20 * count, 3))
        # The context decides the split, so no puzzle can occur in two.
        starts = starts[SPLIT_OF_REMAINDER[starts.sum(1) % 5] == split][:count]
        step = rng.integers(-1, 2, count)
        heights = (starts[..., None] + step[:, None, None] * np.arange(3)).reshape(count, 9)
        answer = rng.integers(8, size=count)
        # Evenly spaced around a circle, so that the options alone do not give the answer away.
        options = (heights[:, 8:] - 1 + 2 * (np.arange(8) - answer[:, None])) % LEVELS + 1
        return {
            "heights": np.concatenate([heights[:, :8], options], axis=1),
            "answer": answer,
            "rules": (step + 1).reshape(count, 1, 1),
        }

    def draw(self, symbols):
        heights = symbols["heights"][..., None, None] * (SIDE // LEVELS)
        rows = torch.arange(SIDE, device=heights.device)[:, None]
        return (255 * (rows < SIDE - heights)).byte().expand(-1, -1, -1, SIDE)

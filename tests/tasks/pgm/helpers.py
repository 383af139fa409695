import numpy as np
import torch

from rpmbench.tasks.pgm.generator import PgmGenerator

from . import oracle

SPLITS = ["train", "val", "test"]


def sample(regime, count, split="train", seed=0, **settings):
    return PgmGenerator(regime, **settings).sample(np.random.default_rng(seed), count, split)


def puzzles(regime, *args, **settings):
    stride = 2 if regime == "interpolation" else 1
    return oracle.read(sample(regime, *args, **settings), stride)


def draw(symbols, device="cpu"):
    tensors = {key: torch.from_numpy(array).to(device) for key, array in symbols.items()}
    return PgmGenerator("neutral").draw(tensors)

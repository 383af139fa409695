"""Training batches. The batch at a step depends only on the seed and the step."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..data import Batch, Index, Puzzles
from ..interfaces import Recipe, TaskInfo
from .augment import CHANGES, Augmenter
from .checkpoints import State

RESIDENT_BYTES = 2 * 2**30  # a split up to this size stays on the device between epochs
PREPARED_AT_ONCE = {"cpu": 1, "cuda": 4096}  # puzzles; a GPU pays for each call, not each puzzle


class Feed:
    def __init__(
        self, puzzles: Puzzles, task: TaskInfo, recipe: Recipe, seed: int, device: torch.device
    ) -> None:
        self._puzzles = puzzles
        self._recipe = recipe
        self._seed = seed
        self.device = device
        self._augment = Augmenter(recipe.augment, task, device)
        self._shuffled = lru_cache(maxsize=2)(self._shuffle)
        self._prepared: dict[int, Batch] = {}

        total = recipe.steps * recipe.batch
        self._keys = torch.zeros(min(total, len(puzzles)), dtype=torch.int64, device=device)
        fits = len(puzzles) * 16 * puzzles.pixels**2 <= RESIDENT_BYTES
        repeats = total > len(puzzles)
        self._resident = puzzles.take(np.arange(len(puzzles)), device) if fits and repeats else None

    def batch(self, step: int) -> Batch:
        if step not in self._prepared:
            ahead = max(1, PREPARED_AT_ONCE.get(self.device.type, 1) // self._recipe.batch)
            steps = range(step, min(step + ahead, self._recipe.steps))
            batches = self._prepare(steps).split(self._recipe.batch)
            self._prepared = dict(zip(steps, batches, strict=True))
        return self._prepared[step]

    def trained_on(self) -> Tensor:
        """The context key of every puzzle that was served, once all the steps have been."""
        return self._keys.unique().cpu()

    def state_dict(self) -> State:
        return {"keys": self._keys}

    def load_state_dict(self, state: State) -> None:
        self._keys.copy_(state["keys"])

    def _prepare(self, steps: range) -> Batch:
        size = self._recipe.batch
        first, last = steps.start * size, steps.stop * size
        index = self._order(np.arange(first, last))
        if self._resident is None:
            batch = self._puzzles.take(index, self.device)
        else:
            batch = self._resident[torch.as_tensor(index, device=self.device)]
        if fresh := len(self._keys[first:last]):
            self._keys[first:last] = batch[:fresh].context_keys()
        tosses = (np.random.default_rng([self._seed, 0, step]) for step in steps)
        coins = np.concatenate([rng.random((size, len(CHANGES), 16)) < 0.5 for rng in tosses])
        return self._augment(batch, torch.as_tensor(coins, device=self.device))

    def _order(self, positions: Index) -> Index:
        """Which puzzle comes at each position in the run."""
        epochs, offsets = np.divmod(positions, len(self._puzzles))
        starts = offsets - offsets % self._puzzles.span
        index = np.empty_like(positions)
        for epoch, start in sorted(set(zip(epochs.tolist(), starts.tolist(), strict=True))):
            here = (epochs == epoch) & (starts == start)
            index[here] = self._shuffled(epoch, start)[offsets[here] - start]
        return index

    def _shuffle(self, epoch: int, start: int) -> Index:
        length = min(self._puzzles.span, len(self._puzzles) - start)
        return start + np.random.default_rng([self._seed, 1, epoch, start]).permutation(length)

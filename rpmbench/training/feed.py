"""Training batches. The batch at a step depends only on the seed and the step."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ..data import Batch, Index, Puzzles, Subset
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
        self.seed = seed
        self.device = device
        self._augment = Augmenter(recipe.augment, task, device)
        self._shuffled = lru_cache(maxsize=2)(self._shuffle)
        self._prepared: dict[int, Batch] = {}

        total = recipe.steps * recipe.batch
        self._keys = torch.zeros(min(total, len(puzzles)), dtype=torch.int64, device=device)
        fits = len(puzzles) * 16 * puzzles.pixels**2 <= RESIDENT_BYTES
        repeats = total > len(puzzles)
        self._stays = fits and repeats
        self._resident: Batch | None = None

    def batch(self, step: int) -> Batch:
        if step not in self._prepared:
            ahead = max(1, PREPARED_AT_ONCE.get(self.device.type, 1) // self._recipe.batch)
            steps = range(step, min(step + ahead, self._recipe.steps))
            batches = self._prepare(steps).split(self._recipe.batch)
            self._prepared = dict(zip(steps, batches, strict=True))
        if step + 1 == self._recipe.steps:
            self._resident = None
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
        if self._stays and self._resident is None:
            self._resident = self._puzzles.take(np.arange(len(self._puzzles)), self.device)
        if self._resident is None:
            batch = self._puzzles.take(index, self.device)
        else:
            batch = self._resident[torch.as_tensor(index, device=self.device)]
        if fresh := len(self._keys[first:last]):
            self._keys[first:last] = batch[:fresh].context_keys()
        tosses = (np.random.default_rng([self.seed, 0, step]) for step in steps)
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
        return start + np.random.default_rng([self.seed, 1, epoch, start]).permutation(length)


class Feeds:
    """One feed that the stages continue in turn, and one for each stage that limits its puzzles."""

    def __init__(
        self,
        stages: Sequence[tuple[int, int | None]],  # each one's steps, and its limit
        puzzles: Puzzles,
        task: TaskInfo,
        recipe: Recipe,
        seed: int,
        device: torch.device,
    ) -> None:
        def feed(own: Puzzles, steps: int) -> Feed:
            return Feed(own, task, replace(recipe, steps=steps), seed, device)

        self.seed, self.device = seed, device
        self._feeds = [feed(puzzles, sum(steps for steps, limit in stages if limit is None))]
        self._places: list[tuple[Feed, int]] = []  # each stage's feed, and its first step there
        shared_steps = 0
        for steps, limit in stages:
            if limit is None:
                self._places.append((self._feeds[0], shared_steps))
                shared_steps += steps
            else:
                self._feeds.append(feed(Subset(puzzles, limit * len(task.configurations)), steps))
                self._places.append((self._feeds[-1], 0))

    def batch(self, stage: int, index: int) -> Batch:
        feed, first = self._places[stage]
        return feed.batch(first + index)

    def trained_on(self) -> Tensor:
        return torch.cat([feed.trained_on() for feed in self._feeds]).unique()

    def state_dict(self) -> State:
        return {"feeds": [feed.state_dict() for feed in self._feeds]}

    def load_state_dict(self, state: State) -> None:
        for feed, own in zip(self._feeds, state["feeds"], strict=True):
            feed.load_state_dict(own)

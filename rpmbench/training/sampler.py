"""Training batches. The batch at a step depends only on the seed and the step."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor

from ..api.plugin import Recipe, TaskInfo
from ..data import Batch, Index, Puzzles, Subset
from ..runtime.devices import free_memory, workload
from .augment import CHANGES, Augmenter
from .checkpoints import State

# A split that repeats stays on the device between epochs, if it takes no more than this.
RESIDENT_BYTES = {"cpu": 2 * 2**30, "cuda": 8 * 2**30}
RESIDENT_SHARE = 0.2  # and no more than this share of a GPU's free memory
FETCHED_AHEAD = 4  # stretches of steps, while a GPU works. PGM's symbols come in bursts of four.

type Encode = Callable[[Tensor], Tensor]  # from a batch's images to its tokens, on the CPU


class BatchSampler:
    def __init__(
        self,
        puzzles: Puzzles,
        task: TaskInfo,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        encode: Encode | None = None,
    ) -> None:
        self._puzzles = puzzles
        self._recipe = recipe
        self.seed = seed
        self.device = device
        self._encode = encode
        self._drawn_on = drawn_on = torch.device("cpu") if encode else device
        self._augment = Augmenter(recipe.augment, task, drawn_on)
        self._shuffled = lru_cache(maxsize=2)(self._shuffle)

        total = recipe.steps * recipe.batch
        self._keys = torch.zeros(min(total, len(puzzles)), dtype=torch.int64, device=drawn_on)
        puzzle_bytes = 16 * puzzles.pixels**2
        self._stays = total > len(puzzles) and len(puzzles) * puzzle_bytes <= _room(drawn_on)
        self._resident: Batch | None = None
        # A GPU pays for each call and not for each puzzle, so it prepares many steps at once.
        self._stretch = max(1, workload(device) // (recipe.batch * puzzle_bytes))
        self._upcoming: Iterator[Batch] = iter(())
        self._next_step: int | None = None

    def batch(self, step: int) -> Batch:
        if step != self._next_step:
            self._upcoming = self._batches_from(step)
        batch, self._next_step = next(self._upcoming), step + 1
        if self._next_step == self._recipe.steps:
            self._upcoming, self._resident = iter(()), None
        return batch

    def trained_on(self) -> Tensor:
        """The context key of every puzzle that was served, once all the steps have been."""
        return self._keys.unique().cpu()

    def state_dict(self) -> State:
        return {"keys": self._keys}

    def load_state_dict(self, state: State) -> None:
        self._keys.copy_(state["keys"])

    def _batches_from(self, step: int) -> Iterator[Batch]:
        remaining = range(step, self._recipe.steps)
        stretches = (
            remaining[at : at + self._stretch] for at in range(0, len(remaining), self._stretch)
        )
        if self._stays and self._resident is None:
            self._resident = self._puzzles.take(np.arange(len(self._puzzles)), self._drawn_on)
        with ThreadPoolExecutor(1) as helper:
            # On a CPU a helper would only take a core from training.
            ahead = (
                map if self.device.type == "cpu" else partial(helper.map, buffersize=FETCHED_AHEAD)
            )
            for finish in ahead(self._fetch, stretches):
                yield from finish().split(self._recipe.batch)

    def _fetch(self, steps: range) -> Callable[[], Batch]:
        """Does the CPU's share of the work on these steps. Gives what does the device's."""
        size, resident = self._recipe.batch, self._resident
        first, last = steps.start * size, steps.stop * size
        index = self._order(np.arange(first, last))
        fetched = (
            self._puzzles.fetch(index) if resident is None else partial(_rows, resident, index)
        )
        tosses = (np.random.default_rng([self.seed, 0, step]) for step in steps)
        coins = np.concatenate([rng.random((size, len(CHANGES), 16)) < 0.5 for rng in tosses])

        def finish() -> Batch:
            batch = fetched(self._drawn_on)
            if fresh := len(self._keys[first:last]):
                self._keys[first:last] = batch[:fresh].context_keys()
            return self._augment(batch, torch.as_tensor(coins, device=self._drawn_on))

        if self._encode is None:
            return finish
        batch = finish()
        encoded = replace(batch, tokens=self._encode(batch.images))
        return partial(encoded.map, lambda tensor: tensor.to(self.device))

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


def _room(device: torch.device) -> float:
    if device.type != "cuda":
        return RESIDENT_BYTES["cpu"]
    return min(RESIDENT_BYTES["cuda"], RESIDENT_SHARE * free_memory(device))


def _rows(batch: Batch, index: Index, device: torch.device) -> Batch:
    return batch[torch.as_tensor(index, device=device)]


class StageSamplers:
    """The stages continue one sampler in turn. One that limits its puzzles has its own."""

    def __init__(
        self,
        stages: Sequence[tuple[int, int | None]],  # each one's steps, and its limit
        puzzles: Puzzles,
        task: TaskInfo,
        recipe: Recipe,
        seed: int,
        device: torch.device,
        encode: Encode | None = None,
    ) -> None:
        def sampler(source: Puzzles, steps: int) -> BatchSampler:
            return BatchSampler(source, task, replace(recipe, steps=steps), seed, device, encode)

        self.seed, self.device = seed, device
        self._samplers = [sampler(puzzles, sum(steps for steps, limit in stages if limit is None))]
        self._places: list[tuple[BatchSampler, int]] = []  # by stage, with its first step there
        shared_steps = 0
        for steps, limit in stages:
            if limit is None:
                self._places.append((self._samplers[0], shared_steps))
                shared_steps += steps
            else:
                subset = Subset(puzzles, limit * len(task.configurations))
                self._samplers.append(sampler(subset, steps))
                self._places.append((self._samplers[-1], 0))

    def batch(self, stage: int, index: int) -> Batch:
        sampler, first = self._places[stage]
        return sampler.batch(first + index)

    def trained_on(self) -> Tensor:
        return torch.cat([sampler.trained_on() for sampler in self._samplers]).unique()

    def state_dict(self) -> State:
        return {"samplers": [sampler.state_dict() for sampler in self._samplers]}

    def load_state_dict(self, state: State) -> None:
        for sampler, own in zip(self._samplers, state["samplers"], strict=True):
            sampler.load_state_dict(own)

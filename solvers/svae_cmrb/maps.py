"""Cognitive maps that are learned from sequences, by matching, merging and forgetting."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from .relations import CELLS, FAMILIES, IS_PAIR, LAST, NONE, VOTES, Array
from .settings import SvaeSettings

REMEMBERED = 2_000  # recent sequences, on which redundant maps are found
LEAST_HITS = 2


class LearnedMaps(nn.Module):
    """One family's slots: those for pair maps, and then as many for triple maps."""

    def __init__(self, settings: SvaeSettings, cells: int) -> None:
        super().__init__()
        self.family, at, slots = FAMILIES[cells], list(FAMILIES).index(cells), settings.slots

        def by_slot(pair: tuple[int, ...], triple: tuple[int, ...]) -> Array:
            return np.repeat([pair[at], triple[at]], slots)

        self._training = by_slot(settings.pair_training, settings.triple_training)
        self._prediction = by_slot(settings.pair_prediction, settings.triple_prediction)
        self._least_cells = by_slot(settings.pair_cells, settings.triple_cells)
        self._idle = settings.idle[at]

        self.maps = np.full((2 * slots, len(CELLS)), NONE)
        self.hits, self.used_at = np.zeros((2, 2 * slots), int)
        self.founders = np.zeros((2 * slots, 9), int)
        self.recent = np.zeros((REMEMBERED, 9), int)
        self.clock = np.zeros(1, int)
        self._predicted: dict[tuple[int, ...], list[tuple[int, Array]]] = {}

    def learn(self, sequence: Array) -> bool:
        """From nine values. Says whether a map already solved them."""
        self._forget_derived()
        self.recent[self.clock[0] % REMEMBERED] = sequence
        self.clock += 1
        own = self.family.full_map(sequence)
        solved = self._merge(sequence, own)
        if not solved:
            halves = np.arange(len(self.hits)).reshape(2, -1)
            for slots, cells in zip(halves, (IS_PAIR, ~IS_PAIR), strict=True):
                # The oldest of the least hit, or a new map would seldom last until its second use.
                slot = slots[np.lexsort([self.used_at[slots], self.hits[slots]])[0]]
                self.maps[slot], self.founders[slot] = np.where(cells, own, NONE), sequence
                self.hits[slot], self.used_at[slot] = 0, self.clock[0]
        forgotten = self.clock - self.used_at > self._idle
        self.maps[forgotten], self.hits[forgotten] = NONE, 0
        return solved

    def _merge(self, sequence: Array, own: Array) -> bool:
        shared = (self.maps == own) & (own != NONE)
        for slot in np.flatnonzero(shared[:, ~VOTES].sum(1) >= self._training):
            smallest = (self.maps[slot] != NONE).sum() <= self._least_cells[slot]
            candidate = self.maps[slot] if smallest else np.where(shared[slot], own, NONE)
            if not smallest and shared[slot].sum() < self._least_cells[slot]:
                continue
            if self._solves(candidate[None], sequence).item():
                self.hits[slot] += 1
                self.used_at[slot] = self.clock[0]
                if not smallest and self._solves(candidate[None], self.founders[slot]).item():
                    self.maps[slot] = candidate
                return True
        return False

    @cached_property
    def enabled(self) -> Array:
        """The slots that predict: with some hits, and of late not covered by another."""
        slots = np.flatnonzero(self.hits >= LEAST_HITS)
        sequences, maps = self.recent[: self.clock[0]], self.maps[slots]
        similarity = self._similarity(self._readings(maps, sequences), sequences)
        fits = similarity >= self._prediction[slots]
        solved = (self._solves(maps, sequences) & fits).astype(int)
        both = solved.T @ solved
        counts = both.diagonal()
        covered = (both == counts[:, None]) & (counts > counts[:, None])
        return slots[~covered.any(1)]

    def predictions(self, context: Array) -> list[tuple[int, Array]]:
        """From eight values: what each map that fits gives, and that map, the best fit first."""
        if (key := tuple(context.tolist())) not in self._predicted:  # sequences often recur
            self._predicted[key] = list(self._predict(context))
        return self._predicted[key]

    def _forget_derived(self) -> None:
        self.__dict__.pop("enabled", None)
        self._predicted.clear()

    def _predict(self, context: Array) -> Iterator[tuple[int, Array]]:
        maps, hits = self.maps[self.enabled], self.hits[self.enabled]
        readings = self._readings(maps, context)
        similarity = self._similarity(readings, context)
        share = similarity / np.maximum(1, (maps[:, ~VOTES] != NONE).sum(1))
        order = np.lexsort([-hits, -similarity, -share])
        for at in order[(similarity >= self._prediction[self.enabled])[order]]:
            if votes := Counter(sorted(vote for vote in readings[at, VOTES].tolist() if vote >= 0)):
                yield votes.most_common(1)[0][0], self.maps[self.enabled[at]]

    def _readings(self, maps: Array, sequences: Array) -> Array:
        """What each cell of each map gives for its last panel: `[..., maps, cells]`."""
        return self.family.outcomes(sequences[..., :8])[..., np.arange(len(CELLS)), maps]

    def _similarity(self, readings: Array, sequences: Array) -> Array:
        return (readings[..., ~VOTES] == sequences[..., None, LAST[~VOTES]]).sum(-1)

    def _solves(self, maps: Array, sequences: Array) -> Array:
        votes = self._readings(maps, sequences)[..., VOTES]
        right = (votes == sequences[..., 8, None, None]).sum(-1)
        return 2 * right > (maps[:, VOTES] != NONE).sum(1)

    # The maps are worked on in numpy whatever the device, and are saved as one tensor.
    def get_extra_state(self) -> Tensor:
        return torch.from_numpy(np.concatenate([part.ravel() for part in self._state]))

    def set_extra_state(self, state: Tensor) -> None:
        self._forget_derived()
        pieces = state.cpu().split([part.size for part in self._state])
        for part, piece in zip(self._state, pieces, strict=True):
            part[...] = piece.view(part.shape).numpy()

    @property
    def _state(self) -> tuple[Array, ...]:
        return self.maps, self.hits, self.used_at, self.founders, self.recent, self.clock

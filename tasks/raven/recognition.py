"""Reading panels back into entities, by comparing each slot with every sprite that it can hold."""

from functools import lru_cache
from itertools import product
from math import ceil

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rpmbench.data import hash_images, resize

from ..sprites import SIDE
from .configurations import EMPTY, Array, Component, Configuration
from .drawing import draw_panels
from .shapes import appearance, pixel, reach

# An even blend of two sprites lies half way from one to the other, and its edges miss those of
# either by half their energy. Each limit is half of that.
DOUBT = 0.25
BLUR = 0.25
AT_ONCE = 1024  # panels

Window = tuple[slice, slice]


def recognise(configuration: Configuration, panels: Tensor) -> tuple[Array, Array]:
    """For panels `[P, H, W]` from 0 to 1: their entities `[P, slots, 4]`, and which are clear."""
    ink, pixels = 1 - panels.float().cpu(), panels.shape[-1]
    slots = _slots(configuration, pixels)
    entities = torch.full((len(ink), len(slots), 4), EMPTY, dtype=torch.int8)
    clear = torch.ones(len(ink), dtype=torch.bool)
    for span in configuration.spans:
        beneath = entities.clone()  # the components that are drawn before this one
        for slot in range(span.start, span.stop):
            for backdrop, rows in _backdrops(configuration, beneath, slots[slot][1], pixels):
                sprites = _sprites(configuration, slot, backdrop, pixels)
                for some in rows.split(AT_ONCE):
                    entities[some, slot], sure = sprites.match(ink[some])
                    clear[some] &= sure
    whole = [_resembles(part, _ink(configuration, own, pixels), 0.0) for part, own in
             zip(ink.split(AT_ONCE), entities.split(AT_ONCE), strict=True)]  # fmt: skip
    return entities.numpy(), (clear & torch.cat(whole)).numpy()


class Sprites:
    """Every look that one slot can have on one backdrop, as the solver's panels would show it."""

    def __init__(self, configuration: Configuration, slot: int, backdrop: Tensor, pixels: int):
        slots = _slots(configuration, pixels)
        component, self._window = slots[slot]
        self._entities = torch.tensor([(EMPTY,) * 4, *product(*component.levels)], dtype=torch.int8)
        panels = backdrop.repeat(len(self._entities), 1, 1)
        panels[:, slot] = self._entities
        looks = appearance(configuration, panels.numpy())[:, slot]
        self._looks = torch.from_numpy(np.unique(looks, axis=0, return_inverse=True)[1].ravel())

        self._visible = torch.ones(pixels, pixels)
        for other, window in slots[slot + 1 :]:
            if other != component:  # it may be drawn over this one
                self._visible[window] = 0
        self._ink = torch.cat(
            [self._cut(_ink(configuration, part, pixels)) for part in panels.split(256)]
        )
        # Angles that look alike would only slow the search.
        marks = torch.stack([self._looks, _hashes(self._ink)], 1)
        kept = torch.from_numpy(np.sort(np.unique(marks.numpy(), axis=0, return_index=True)[1]))
        self._entities, self._looks = self._entities[kept], self._looks[kept]
        self._ink = self._ink[kept]
        self._hashes, self._hashed = marks[kept, 1].sort(stable=True)
        self._lengths = self._ink.square().sum((1, 2))
        self._faintest = float(_energies(self._ink[1:] - self._ink[0]).min())

    def match(self, ink: Tensor) -> tuple[Tensor, Tensor]:
        """The nearest entity for each panel, and whether the panel clearly shows it."""
        seen = self._cut(ink)
        # Most panels that are judged came from the task, and are copies of a sprite.
        hashes = _hashes(seen)
        places = torch.searchsorted(self._hashes, hashes).clamp(max=len(self._hashes) - 1)
        best, sure = self._hashed[places], self._hashes[places] == hashes
        if (others := ~sure).any():
            best[others], sure[others] = self._search(seen[others])
        return self._entities[best], sure

    def _search(self, seen: Tensor) -> tuple[Tensor, Tensor]:
        flat, lengths = self._ink.flatten(1), self._lengths
        distances = torch.addmm(lengths, seen.flatten(1), flat.T, alpha=-2)  # squared, less a term
        least, best = distances.min(1)
        winners, inverse = best.unique(return_inverse=True)
        gaps = torch.addmm(lengths, flat[winners], flat.T, alpha=-2) + lengths[winners, None]
        # The share of the way from the best towards each other sprite.
        along = (1 - (distances - least[:, None]) / gaps[inverse]) / 2
        rivals = self._looks != self._looks[best, None]
        decided = ~((along > DOUBT) & rivals).any(1)
        return best, decided & _resembles(seen, self._ink[best], self._faintest)

    def _cut(self, ink: Tensor) -> Tensor:
        return ink[:, *self._window] * self._visible[self._window]


def _hashes(ink: Tensor) -> Tensor:
    values = ink.flatten(1)
    return hash_images(F.pad(values, (0, values.shape[1] % 2)).view(torch.uint8))


def _resembles(ink: Tensor, model: Tensor, floor: float) -> Tensor:
    return (_energies(ink - model) <= BLUR * _energies(model).clamp(min=floor)).all(1)


def _energies(ink: Tensor) -> Tensor:
    """`[P, 2]`: of the ink, and of its edges."""
    edges = sum(ink.diff(dim=axis).square().sum((1, 2)) for axis in (1, 2))
    return torch.stack([ink.square().sum((1, 2)), torch.as_tensor(edges)], dim=1)


def _ink(configuration: Configuration, entities: Tensor, pixels: int) -> Tensor:
    return 1 - resize(draw_panels(configuration, entities), pixels) / 255


def _slots(configuration: Configuration, pixels: int) -> list[tuple[Component, Window]]:
    def extent(centre: float, side: float) -> slice:
        first, last = pixel(centre) - reach(side), pixel(centre) + reach(side) + 1
        return slice(first * pixels // SIDE, ceil(last * pixels / SIDE))

    return [
        (component, (extent(row, component.side), extent(column, component.side)))
        for component in configuration.components
        for row, column in component.centres
    ]


def _backdrops(
    configuration: Configuration, beneath: Tensor, window: Window, pixels: int
) -> list[tuple[tuple[int, ...], Tensor]]:
    """Panels grouped by what lies under a slot. Most of what is beneath never reaches it."""
    kinds, inverse = beneath.flatten(1).unique(dim=0, return_inverse=True)
    bare = torch.full_like(kinds[:1], EMPTY)
    views = _ink(configuration, torch.cat([bare, kinds]).unflatten(1, (-1, 4)), pixels)[:, *window]
    kinds[(views[1:] == views[0]).flatten(1).all(1)] = EMPTY
    kinds, merged = kinds.unique(dim=0, return_inverse=True)
    return [
        (tuple(kind.tolist()), (merged[inverse] == index).nonzero()[:, 0])
        for index, kind in enumerate(kinds)
    ]


@lru_cache(maxsize=128)
def _sprites(
    configuration: Configuration, slot: int, backdrop: tuple[int, ...], pixels: int
) -> Sprites:
    return Sprites(
        configuration, slot, torch.tensor(backdrop, dtype=torch.int8).view(-1, 4), pixels
    )

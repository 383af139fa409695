"""Generated puzzles: symbols in fixed blocks, drawn on the device when they are asked for."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

from ..api.plugin import Objects, Split
from ..hashing import digest
from ..runtime.devices import workload
from .batch import Batch
from .generator import Generator, Symbols
from .puzzles import UNLIMITED, Fetched, Index, Puzzles
from .resize import resize

BLOCK = 1024  # puzzles that share a seed. Changing it changes every generated puzzle.
DRAWN_ON_CPU = 8  # puzzles at once, which stay in its cache
FULL_SIZE_BYTES = 16 * 160**2  # of a puzzle, before it is resized


class Stream:
    """The endless sequence of one generator's puzzles, for one split and data seed."""

    def __init__(self, generator: Generator, split: Split, seed: int) -> None:
        self.generator = generator
        self._split = split
        self._seed = seed
        self.block = lru_cache(maxsize=32)(self._sample)

    def _sample(self, block: int) -> Symbols:
        seed = int(digest(self.generator.name, self._seed, self._split, block), 16)
        symbols = self.generator.sample(np.random.default_rng(seed), BLOCK, self._split)
        return {"rules": np.empty((BLOCK, 0, 0), np.int8), **symbols}

    def symbols(self, numbers: Index) -> Symbols:
        blocks, rows = np.divmod(numbers, BLOCK)
        found: Symbols = {}
        for block in np.unique(blocks):
            here = blocks == block
            for name, values in self.block(int(block)).items():
                if name not in found:
                    found[name] = np.empty((len(numbers), *values.shape[1:]), values.dtype)
                found[name][here] = values[rows[here]]
        return found


class Generated(Puzzles):
    """The first `size` puzzles of each configuration, which take turns."""

    span = 16 * BLOCK

    def __init__(
        self,
        generators: Sequence[Generator],
        split: Split,
        size: int,
        seed: int,
        pixels: int,
        objects: Objects | None = None,
    ) -> None:
        self._objects = objects
        self.streams = [Stream(generator, split, seed) for generator in generators]
        self.pixels = pixels
        self._length = min(size * len(generators), UNLIMITED)

    @cached_property
    def fingerprint(self) -> str:  # type: ignore[override]
        firsts = [stream.block(0) for stream in self.streams]
        return digest(
            len(self), *(block[name].tobytes() for block in firsts for name in sorted(block))
        )

    def __len__(self) -> int:
        return self._length

    def fetch(self, index: Index) -> Fetched:
        numbers, configurations = np.divmod(index, len(self.streams))
        groups = {int(kind): numbers[configurations == kind] for kind in np.unique(configurations)}
        symbols = {kind: self.streams[kind].symbols(own) for kind, own in groups.items()}
        places = configurations.argsort(kind="stable").argsort()

        def draw(device: torch.device) -> Batch:
            parts = [self._draw(kind, own, symbols[kind], device) for kind, own in groups.items()]
            if len(parts) == 1:
                return parts[0]
            joined = Batch.join(parts)
            parts.clear()  # or a whole split would be in memory three times
            return joined[torch.as_tensor(places, device=device)]

        return draw

    def classes(self, index: Index) -> NDArray[np.int64]:
        """Without drawing them."""
        numbers, configurations = np.divmod(index, len(self.streams))
        rules = np.empty((len(index), *self.streams[0].block(0)["rules"].shape[1:]), np.int64)
        for configuration in np.unique(configurations):
            here = configurations == configuration
            rules[here] = self.streams[configuration].symbols(numbers[here])["rules"]
        return np.column_stack([configurations, rules.reshape(len(index), -1)])

    def _draw(
        self, configuration: int, numbers: Index, fetched: Symbols, device: torch.device
    ) -> Batch:
        stream = self.streams[configuration]
        symbols = {name: torch.as_tensor(values, device=device) for name, values in fetched.items()}
        shape = (len(numbers), 16, self.pixels, self.pixels)
        images = torch.empty(shape, dtype=torch.uint8, device=device)
        at_once = DRAWN_ON_CPU if device.type == "cpu" else workload(device) // FULL_SIZE_BYTES
        for start in range(0, len(numbers), at_once):
            rows = slice(start, start + at_once)
            drawn = stream.generator.draw({name: values[rows] for name, values in symbols.items()})
            images[rows] = resize(drawn, self.pixels)
        return Batch(
            images=images,
            answer=symbols["answer"].long(),
            rules=symbols["rules"].long(),
            configuration=torch.full((len(numbers),), configuration, device=device),
            number=torch.as_tensor(numbers, device=device),
            objects=_padded(symbols["entities"], self._objects.slots) if self._objects else None,
        )


def _padded(entities: torch.Tensor, slots: int) -> torch.Tensor:
    return torch.nn.functional.pad(entities.long(), (0, 0, 0, slots - entities.shape[2]), value=-1)

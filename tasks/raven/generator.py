"""Generated RAVEN, I-RAVEN and RAVEN-FAIR puzzles."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rpmbench import Split
from rpmbench.data import Symbols

from .. import splits
from .configurations import CONFIGURATIONS, EMPTY, Array, Configuration
from .drawing import draw_panels
from .edits import OPTIONS
from .export import npz_bytes, xml_bytes
from .matrices import Matrices, sample_matrices
from .options import sample_options
from .shapes import appearance
from .vocabulary import FOLDERS, RULES


@dataclass(frozen=True)
class RavenGenerator:
    """One configuration of one dataset. Its symbols are int8, and -1 where nothing is there:

    - "entities" `[n, 16, slots, 4]`: type, size, colour and angle, as in `configurations`.
    - "answer" `[n]`.
    - "rules" `[n, 2, 4]`: each component's labels in `RULES`.
    - "parameters" `[n, components, 4]`: each rule's step or sign, or 0.
    - "uniformity" `[n, components]`: the official level, of which 3 is uniform.
    - "edits" `[n, 8, components, 5]`: 1 for each of `edits.EDITS` that made an option wrong.
    """

    dataset: str
    configuration: str

    @property
    def name(self) -> str:
        return f"{self.dataset}-{self.configuration}"

    @property
    def _geometry(self) -> Configuration:
        return CONFIGURATIONS[self.configuration]

    def sample(self, rng: np.random.Generator, count: int, split: Split) -> Symbols:
        matrices = self._matrices(rng, count, split)
        options = sample_options(rng, self.dataset, self._geometry, matrices)
        order = rng.random((count, OPTIONS)).argsort()
        shuffled = np.arange(count)[:, None], order
        rules = np.full((count, len(RULES.slots), len(RULES.factors)), EMPTY)
        rules[:, : len(self._geometry.components)] = matrices.rules
        symbols: dict[str, Array] = {
            "entities": np.concatenate([matrices.contexts, options.panels[shuffled]], 1),
            "answer": order.argmin(1),
            "rules": rules,
            "parameters": matrices.parameters,
            "uniformity": matrices.uniformity,
            "edits": options.edits[shuffled],
        }
        return {name: array.astype(np.int8) for name, array in symbols.items()}

    def draw(self, symbols: Mapping[str, Tensor]) -> Tensor:
        return draw_panels(self._geometry, symbols["entities"])

    def files(
        self, puzzle: Symbols, images: NDArray[np.uint8], split: Split, number: int
    ) -> Mapping[str, bytes]:
        stem = f"{FOLDERS[self.configuration]}/RAVEN_{number}_{split}"
        return {
            f"{stem}.npz": npz_bytes(self.dataset, self._geometry, puzzle, images),
            f"{stem}.xml": xml_bytes(self.dataset, self._geometry, puzzle),
        }

    def _matrices(self, rng: np.random.Generator, count: int, split: Split) -> Matrices:
        # Enough draws that a second round is rare.
        draws = math.ceil((count + 3 * math.sqrt(count)) / splits.share(split))
        kept: list[Matrices] = []
        while sum(map(len, kept)) < count:
            drawn = sample_matrices(rng, self._geometry, draws)
            kept.append(drawn[splits.belongs(appearance(self._geometry, drawn.contexts), split)])
        return Matrices.join(kept)[:count]

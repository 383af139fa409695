"""PGM-style puzzles: our reconstruction, since the official generator was never released."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rpmbench import Split
from rpmbench.data import Symbols

from . import drawing, export, objects, vocabulary
from .bitsets import Integers
from .options import OPTIONS, Balanced, Official
from .plans import Plans
from .puzzles import realise
from .regimes import REGIMES
from .triples import Attribute


@dataclass(frozen=True)
class PgmGenerator:
    """Makes the puzzles of one regime. Its symbols, all int8, are:

    - `answer` `[n]`;
    - `rules` `[n, object, attribute]`: the relation, 0 for none, and -1 if the object has none;
    - `columns` `[n, object, attribute]`: 1 where the relation runs down the columns;
    - `shapes` `[n, 16, slot, 3]`: type, size and colour, or -1 if the slot is empty;
    - `lines` `[n, 16, type]`: colour, or -1 if the line is absent.
    """

    regime: str
    balanced: bool = False
    distractors: bool = True

    @property
    def name(self) -> str:
        return (
            f"pgm-{self.regime}" + "-balanced" * self.balanced + "-plain" * (not self.distractors)
        )

    def sample(self, rng: np.random.Generator, count: int, split: Split) -> Symbols:
        regime = REGIMES[self.regime]
        plans = Plans.around(rng, regime.sample(rng, count, split), self.distractors)
        options = Balanced() if self.balanced else Official()
        sets = realise(rng, plans, regime.palettes(split), options, split)
        order = rng.permuted(np.tile(np.arange(OPTIONS), (count, 1)), axis=1)
        sets[..., 8:] = np.take_along_axis(sets[..., 8:], order[:, None], axis=2)
        rules = _by_object(plans.relations)
        rules[~rules.any(axis=2)] = -1
        return {
            "answer": order.argmin(axis=1).astype(np.int8),
            "rules": rules,
            "columns": _by_object(plans.columns.view(np.int8)),
            "shapes": objects.shapes(rng, sets),
            "lines": objects.lines(rng, sets),
        }

    def draw(self, symbols: Mapping[str, Tensor]) -> Tensor:
        return drawing.draw(symbols["shapes"], symbols["lines"])

    def files(
        self, puzzle: Symbols, images: NDArray[np.uint8], split: Split, number: int
    ) -> Mapping[str, bytes]:
        name = f"PGM_{vocabulary.ARCHIVES[self.regime]}_{split}_{number + 1}.npz"
        return {name: export.npz(images, int(puzzle["answer"]), puzzle["rules"])}


def _by_object(by_attribute: Integers) -> NDArray[np.int8]:
    """Rearrange `[n, 7]` as a rule label's table of objects by attributes."""
    shape = len(by_attribute), len(vocabulary.OBJECTS), len(vocabulary.ATTRIBUTES)
    table = np.zeros(shape, np.int8)
    for attribute in Attribute:
        table[:, *attribute.cell] = by_attribute[:, attribute]
    return table

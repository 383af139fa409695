"""The eight regimes: what each keeps out of training, and how often each set of triples occurs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from rpmbench import Split

from .triples import (
    AND,
    COLOR,
    LINE_COLOR,
    LINE_TYPE,
    LINES,
    NUMBER,
    OR,
    POSITION,
    PROGRESSION,
    SIZE,
    TRIPLES,
    TYPE,
    UNION,
    VALUES,
    XOR,
    Attribute,
    Relation,
    Triple,
    compatible,
)

Combination = tuple[tuple[Attribute, Relation], ...]
Palettes = dict[Attribute, range]

# The official hold-outs were never published. These pairs show in the official test files.
KNOWN_PAIRS: tuple[Combination, ...] = (
    ((LINE_COLOR, AND), (SIZE, UNION)),
    ((LINE_COLOR, OR), (SIZE, OR)),
    ((LINE_COLOR, OR), (TYPE, PROGRESSION)),
    ((LINE_COLOR, XOR), (POSITION, AND)),
    ((LINE_COLOR, XOR), (TYPE, OR)),
    ((LINE_COLOR, PROGRESSION), (SIZE, OR)),
    ((LINE_TYPE, OR), (COLOR, UNION)),
    ((LINE_TYPE, OR), (SIZE, OR)),
    ((LINE_TYPE, XOR), (COLOR, XOR)),
    ((LINE_TYPE, XOR), (COLOR, UNION)),
    ((LINE_TYPE, XOR), (SIZE, XOR)),
    ((LINE_TYPE, UNION), (COLOR, AND)),
    ((LINE_TYPE, UNION), (COLOR, PROGRESSION)),
    ((LINE_TYPE, UNION), (POSITION, OR)),
    ((LINE_TYPE, UNION), (SIZE, OR)),
    ((COLOR, PROGRESSION), (TYPE, OR)),
    ((NUMBER, UNION), (SIZE, PROGRESSION)),
    ((SIZE, AND), (TYPE, UNION)),
    ((SIZE, OR), (TYPE, PROGRESSION)),
)

# The remaining hold-outs are our own. Changing any of them changes the benchmark.
CHOSEN_PAIRS: tuple[Combination, ...] = (
    ((COLOR, PROGRESSION), (SIZE, PROGRESSION)),
    ((SIZE, XOR), (TYPE, PROGRESSION)),
    ((LINE_COLOR, UNION), (COLOR, OR)),
    ((LINE_TYPE, AND), (NUMBER, PROGRESSION)),
    ((POSITION, XOR), (TYPE, UNION)),
    ((COLOR, XOR), (SIZE, UNION)),
    ((COLOR, UNION), (TYPE, AND)),
)
CHOSEN_TRIPLES = (
    (COLOR, UNION),
    (NUMBER, PROGRESSION),
    (POSITION, OR),
    (SIZE, XOR),
    (TYPE, AND),
    (LINE_COLOR, PROGRESSION),
    (LINE_TYPE, XOR),
)
CHOSEN_ATTRIBUTE_PAIRS = ((COLOR, SIZE), (POSITION, TYPE), (NUMBER, LINE_COLOR), (SIZE, LINE_TYPE))

_ORDERED = (COLOR, SIZE, LINE_COLOR)  # whose values interpolation and extrapolation divide
_SHARE_BY_LENGTH = {1: 0.63, 2: 0.31, 3: 0.05, 4: 0.01}


@dataclass(frozen=True)
class Regime:
    # A test puzzle has all the triples of at least one of these, and no other puzzle does.
    reserved: tuple[Combination, ...] = ()
    # Divides the values of colours and sizes into those for training and those for the test.
    divide: Callable[[range], tuple[range, range]] | None = None

    def palettes(self, split: Split) -> Palettes:
        """The values that each attribute may take."""
        palettes = {attribute: range(values) for attribute, values in VALUES.items()}
        if self.divide:
            for attribute in _ORDERED:
                seen, unseen = self.divide(palettes[attribute])
                palettes[attribute] = unseen if split == "test" else seen
        return palettes

    def sample(self, rng: np.random.Generator, count: int, split: Split) -> NDArray[np.int8]:
        """The relation on each attribute, or 0, for `count` puzzles."""
        structures, odds = _structures()
        odds = odds * self._allows(structures, split)
        return structures[rng.choice(len(structures), count, p=odds / odds.sum())]

    def _allows(self, structures: NDArray[np.int8], split: Split) -> NDArray[np.bool_]:
        allowed = np.ones(len(structures), bool)
        if self.divide:
            allowed &= structures[:, _ORDERED].any(axis=1)
        if self.reserved:
            reserved = _rows(self.reserved)[:, None]
            has_reserved = ((structures == reserved) | (reserved == 0)).all(axis=2).any(axis=0)
            allowed &= has_reserved == (split == "test")
        return allowed


def _alternate(values: range) -> tuple[range, range]:
    return values[::2], values[1::2]


def _halve(values: range) -> tuple[range, range]:
    middle = (len(values) + 1) // 2
    return values[:middle], values[middle:]


def _any_relations(*groups: tuple[Attribute, ...]) -> tuple[Combination, ...]:
    """Every way to put a triple on each attribute of one of the groups."""
    triples_on = {name: [each for each in TRIPLES if each.attribute == name] for name in Attribute}
    return tuple(way for group in groups for way in product(*(triples_on[name] for name in group)))


REGIMES = {
    "neutral": Regime(),
    "interpolation": Regime(divide=_alternate),
    "extrapolation": Regime(divide=_halve),
    "heldout-shape-color": Regime(_any_relations((COLOR,))),
    "heldout-line-type": Regime(_any_relations((LINE_TYPE,))),
    "heldout-triples": Regime(tuple((triple,) for triple in CHOSEN_TRIPLES)),
    "heldout-triple-pairs": Regime(KNOWN_PAIRS + CHOSEN_PAIRS),
    "heldout-attribute-pairs": Regime(_any_relations(*CHOSEN_ATTRIBUTE_PAIRS)),
}


@cache
def _structures() -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """Every set of triples that can share a puzzle, and its odds in the neutral regime."""
    structures: list[tuple[Triple, ...]] = []
    odds = []
    for length, share in _SHARE_BY_LENGTH.items():
        possible = [
            triples
            for triples in combinations(TRIPLES, length)
            if all(compatible(*pair) for pair in combinations(triples, 2))
        ]
        # A triple is about lines as often as about shapes, though there are 9 to the shapes' 20.
        weights = np.array(
            [20 / 9 if any(each.attribute in LINES for each in way) else 1 for way in possible]
        )
        structures += possible
        odds.append(share * weights / weights.sum())
    return _rows(structures), np.concatenate(odds)


def _rows(ways: Iterable[Combination]) -> NDArray[np.int8]:
    return np.array([[dict(way).get(name, 0) for name in Attribute] for way in ways], np.int8)

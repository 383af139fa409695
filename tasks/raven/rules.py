"""The rules that a component can follow, and three rows of values that follow each."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from .chance import random_ranks, slot_sets
from .configurations import EMPTY, Array, Component
from .vocabulary import RULES

_PARAMETERS = {
    "constant": (0,),
    "progression": (-2, -1, 1, 2),  # the step
    "arithmetic": (-1, 1),  # the sign
    "distribute-three": (0,),
}


@cache
def parse(factor: str, label: int) -> tuple[str, str]:
    """The kind of a labelled rule and what it acts on. A constant layout acts on "layout"."""
    name = RULES.factors[factor][label]
    if name in _PARAMETERS:
        return name, factor
    kind, _, attribute = name.rpartition("-")
    return kind, attribute


@dataclass(frozen=True)
class Rule:
    """One rule with its parameter, on an attribute that runs from `low` to `high`.

    For a layout those are numbers of entities.
    """

    label: int
    kind: str
    attribute: str
    parameter: int
    low: int
    high: int

    @property
    def starts(self) -> range:
        """The values that can open a row: none if the rule does not fit the attribute."""
        low, high, step = self.low, self.high, self.parameter
        match self.kind, self.attribute:
            case "progression", "position":
                high -= 2 * abs(step)
            case "arithmetic", "position":
                low, high = low if step > 0 else (high + 1) // 2, high - 1
            case "distribute-three", "position":
                high -= 1
            case "progression", _:
                low, high = max(low, low - 2 * step), min(high, high - 2 * step)
            case "arithmetic", _ if low < high:
                least = low + self._offset
                low, high = (low, high - least) if step > 0 else (low + least, high)
            case "arithmetic" | "distribute-three", _ if high - low < 2:
                return range(0)
        return range(low, high + 1)

    @property
    def _offset(self) -> int:
        """Arithmetic counts sizes from one, though their levels start at zero."""
        return int(self.attribute == "size")

    def values(self, rng: np.random.Generator, count: int) -> Array:
        """Levels, or numbers of entities, `[count, 3, 3]`."""
        if self.kind == "arithmetic":
            return self._sums(rng, count)
        if self.kind == "distribute-three":
            shuffled = rng.permuted(np.tile(self.starts, (count, 1)), axis=1)
            return _distribute(rng, shuffled[:, :3])
        return self._start(rng, count, 3, 1) + self.parameter * np.arange(3)

    def layouts(self, rng: np.random.Generator, count: int) -> Array:
        """For each slot, which of its row's entities stands there, `[count, 3, 3, slots]`."""
        if self.attribute == "number":
            return self._scatter(rng, self.values(rng, count))
        if self.kind == "arithmetic":
            return random_ranks(rng, self._set_sums(rng, count))
        if self.kind == "distribute-three":
            return _distribute(rng, random_ranks(rng, self._three_sets(rng, count)))
        first = self._scatter(rng, self._start(rng, count, 3))
        return np.stack([np.roll(first, self.parameter * column, -1) for column in range(3)], 2)

    def _start(self, rng: np.random.Generator, *shape: int) -> Array:
        return rng.integers(self.starts.start, self.starts.stop, shape)

    def _scatter(self, rng: np.random.Generator, numbers: Array) -> Array:
        ranks = rng.random((*numbers.shape, self.high)).argsort()
        return np.where(ranks < numbers[..., None], ranks, EMPTY)

    def _sums(self, rng: np.random.Generator, count: int) -> Array:
        first = self._sum(rng, np.zeros(count, int))
        # Two rows that both add nothing would not tell a sum from a difference.
        second = self._sum(rng, first[:, 0] == first[:, 2])
        return np.stack([first, second, self._sum(rng, np.zeros(count, int))], 1)

    def _sum(self, rng: np.random.Generator, margin: Array) -> Array:
        """Rows `[count, 3]` whose second operand is at least `margin` above the lowest level."""
        start, stop = self.starts.start, self.starts.stop
        if self.parameter > 0:
            a = rng.integers(start, stop - margin)
            room = self.high - a
        else:
            a = rng.integers(start + margin, stop)
            room = a - self.low
        b = rng.integers(self.low + margin, room - self._offset, endpoint=True)
        return np.stack([a, b, a + self.parameter * (b + self._offset)], -1)

    def _set_sums(self, rng: np.random.Generator, count: int) -> Array:
        sets = slot_sets(self.high)
        sized = np.isin(sets.sizes, self.starts)
        a = sets.code(self._scatter(rng, self._start(rng, count, 3)) != EMPTY)
        # A union must add something, and a difference must leave something.
        useful = sets.codes & ~a[..., None] if self.parameter > 0 else a[..., None] & ~sets.codes
        b = sets.draw(rng, sized & (useful != 0))
        c = a | b if self.parameter > 0 else a & ~b
        return sets.members.take(np.stack([a, b, c], -1), axis=0)

    def _three_sets(self, rng: np.random.Generator, count: int) -> Array:
        sets = slot_sets(self.high)
        unused = sets.sizes == self._start(rng, count, 1)
        codes = np.empty((count, 3), int)
        for column in codes.T:
            column[:] = sets.draw(rng, unused)
            unused[np.arange(count), column] = False
        return sets.members[codes]


def _distribute(rng: np.random.Generator, triples: Array) -> Array:
    """Rows that are the three rotations of `triples` `[count, 3, ...]`, the first unrotated."""
    direction = rng.choice((-1, 1), (len(triples), 1, 1))
    order = (direction * np.arange(3)[:, None] + np.arange(3)) % 3
    rows: Array = triples[np.arange(len(triples))[:, None, None], order]
    return rows


@cache
def feasible_rules(component: Component, factor: str) -> tuple[list[Rule], Array]:
    """The rules that fit, and their chances when a label is drawn and then its parameter."""
    ranges = (range(1, component.slots + 1), *component.levels)
    levels = ranges[list(RULES.factors).index(factor)]
    rules = []
    for label in range(len(RULES.factors[factor])):
        kind, attribute = parse(factor, label)
        for parameter in _PARAMETERS[kind]:
            rule = Rule(label, kind, attribute, parameter, levels[0], levels[-1])
            if rule.starts:
                rules.append(rule)
    weights = np.array([1 / len(_PARAMETERS[rule.kind]) for rule in rules])
    return rules, weights / weights.sum()

"""Drawing the rules of a puzzle, and the nine panels that follow them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from .chance import groups
from .configurations import ANGLES, EMPTY, RULED, Array, Component, Configuration
from .rules import Rule, feasible_rules, parse
from .vocabulary import RULES

_LAYOUTS = [parse("layout", label) for label in range(len(RULES.factors["layout"]))]
_ON_NUMBER = np.array([attribute == "number" for _, attribute in _LAYOUTS])
# Under these layout rules, entities do not last from one panel to the next.
_REGENERATING = _ON_NUMBER | np.array([kind == "arithmetic" for kind, _ in _LAYOUTS])
_CONSTANT = 0  # the first label of every factor
_UNIFORM = 3  # the one level of four at which a row's entities are all alike


@dataclass(frozen=True)
class Matrices:
    """Complete matrices, the answer included."""

    panels: Array  # [n, 9, slots, 4]
    rules: Array  # [n, components, 4], labels
    parameters: Array  # [n, components, 4], steps and signs
    uniformity: Array  # [n, components]
    fresh_levels: Array  # [n, components, 2, 4], the start and stop of a new entity's levels

    def __len__(self) -> int:
        return len(self.panels)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(arrays) for arrays in fields))

    @property
    def contexts(self) -> Array:
        return self.panels[:, :-1]

    @property
    def answers(self) -> Array:
        return self.panels[:, -1]

    @property
    def on_number(self) -> Array:
        """Whether the layout rule leaves positions free, `[n, components]`."""
        return _ON_NUMBER[self.rules[..., 0]]

    @property
    def mixed(self) -> Array:
        """Whether type, size and colour may differ within a panel, `[n, components, 3]`."""
        constant: Array = self.rules[..., 1:] == _CONSTANT
        varied: Array = self.uniformity[..., None] != _UNIFORM
        return constant & varied

    @property
    def noise(self) -> Array:
        """Whether they follow no rule at all, though labelled constant, `[n, components, 3]`."""
        regenerating: Array = _REGENERATING[self.rules[..., :1]]
        return self.mixed & regenerating


def sample_matrices(rng: np.random.Generator, configuration: Configuration, count: int) -> Matrices:
    parts = [_sample_component(rng, component, count) for component in configuration.components]
    panels, *labels = zip(*parts, strict=True)
    return Matrices(np.concatenate(panels, 2), *(np.stack(label, 1) for label in labels))


def fresh_entities(rng: np.random.Generator, levels: Array, count: int) -> Array:
    """`[n, count, 4]` independent entities within `levels` `[n, 2, 4]`."""
    start, stop = levels[:, :1], levels[:, 1:]
    steps = rng.random((len(levels), count, 4)) * (stop - start)
    entities: Array = start + steps.astype(np.int8)
    return entities


def _sample_component(
    rng: np.random.Generator, component: Component, count: int
) -> tuple[Array, ...]:
    """The fields of `Matrices` for one component."""
    labels, parameters = np.empty((2, count, len(RULES.factors)), np.int8)
    drawn: list[list[tuple[Rule, Array]]] = []
    for column, factor in enumerate(RULES.factors):
        rules, chances = feasible_rules(component, factor)
        picks = rng.choice(len(rules), count, p=chances)
        drawn.append([(rules[pick], rows) for pick, rows in groups(picks)])
        for rule, rows in drawn[-1]:
            labels[rows, column], parameters[rows, column] = rule.label, rule.parameter
    layout_rules, *entity_rules = drawn
    uniformity = rng.integers(_UNIFORM, size=count, dtype=np.int8, endpoint=True)

    ranks = np.empty((count, 3, 3, component.slots), np.int8)
    for rule, rows in layout_rules:
        ranks[rows] = rule.layouts(rng, len(rows))

    fresh_levels = np.tile(np.array([[ANGLES.start], [ANGLES.stop]], np.int8), (count, 1, 4))
    for attribute in RULED:
        for rule, rows in entity_rules[attribute]:
            fresh_levels[rows, :, attribute] = rule.starts.start, rule.starts.stop

    panels = _populate(
        rng, ranks, fresh_levels, uniformity == _UNIFORM, _REGENERATING[labels[:, 0]]
    )
    for attribute in RULED:
        for rule, rows in entity_rules[attribute]:
            if rule.label != _CONSTANT:
                panels[rows, ..., attribute] = rule.values(rng, len(rows))[..., None]
    panels[ranks == EMPTY] = EMPTY
    return panels.reshape(count, 9, -1, 4), labels, parameters, uniformity, fresh_levels


def _populate(
    rng: np.random.Generator, ranks: Array, levels: Array, uniform: Array, regenerating: Array
) -> Array:
    """Entities `[n, 3, 3, slots, 4]`, shared within a row as far as its layout lets them last."""
    count, slots = len(ranks), ranks.shape[-1]
    cast = fresh_entities(rng, levels, 9 * slots).reshape(-1, 4)
    first_of_row = 3 * slots * np.arange(3 * count).reshape(count, 3, 1, 1)
    first_of_panel = slots * np.arange(3)[:, None] * regenerating[:, None, None, None]
    within_row = np.where(uniform[:, None, None, None], 0, first_of_panel + ranks)
    chosen: Array = first_of_row + within_row
    return cast.take(chosen, axis=0)

"""Whether a ninth panel follows the labelled rules. Steps and signs come from the context."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from .configurations import EMPTY, SIZE, SQUARE, TYPE, Array, Component, Configuration
from .rules import parse
from .shapes import sizes_alike
from .vocabulary import RULES

STEPS, SIGNS = (-2, -1, 1, 2), (-1, 1)


def completes(configuration: Configuration, panels: Array, rules: Array) -> bool:
    """`panels` are `[9, slots, 4]`. A square may stand for any size that is drawn like its own."""
    parts = zip(configuration.parts(panels), rules.tolist(), strict=False)
    return all(_follows(component, own.tolist(), labels) for (component, own), labels in parts)


def _follows(component: Component, panels: list[list[list[int]]], labels: list[int]) -> bool:
    places = [
        frozenset(at for at, entity in enumerate(panel) if entity[TYPE] != EMPTY)
        for panel in panels
    ]
    entities = [[entity for entity in panel if entity[TYPE] != EMPTY] for panel in panels]
    (layout, target), *kinds = map(parse, RULES.factors, labels, strict=True)
    if target == "number":
        laid_out = _holds_for_numbers(layout, [len(own) for own in places])
    else:
        laid_out = _holds_for_places(layout, places, component.slots)
    if not (laid_out and all(places)):
        return False
    lasting = target != "number" and layout != "arithmetic"  # whether entities carry over a row
    return all(
        _holds_for_levels(kind, attribute, entities, component, lasting)
        for attribute, (kind, _) in enumerate(kinds)
    )


def _holds_for_levels(
    kind: str, attribute: int, panels: list[list[list[int]]], component: Component, lasting: bool
) -> bool:
    def readings(entity: list[int]) -> Sequence[int]:
        square_size = attribute == SIZE and entity[TYPE] == SQUARE
        return sizes_alike(component, entity[SIZE]) if square_size else [entity[attribute]]

    levels = [[set(readings(entity)) for entity in panel] for panel in panels]
    shared = [set.intersection(*panel) for panel in levels]  # empty where a panel is mixed
    if kind != "constant":
        offset = int(attribute == SIZE)  # arithmetic counts sizes from one
        choices = product(*shared)
        return any(
            _holds_for_numbers(kind, [level + offset for level in choice]) for choice in choices
        )
    if all(set.intersection(*shared[start : min(start + 3, 8)]) for start in (0, 3, 6)):
        return bool(set.intersection(*shared[6:]))
    if not lasting:
        return True  # the context shows that this attribute is noise
    ordered = (sorted(panel, key=lambda own: min(own) + max(own)) for panel in levels[7:])
    return all(before & after for before, after in zip(*ordered, strict=True))


def _holds_for_numbers(kind: str, values: Sequence[int]) -> bool:
    rows = list(_rows(values))
    if kind == "progression":
        return any(all(b - a == c - b == step for a, b, c in rows) for step in STEPS)
    if kind == "arithmetic":
        return any(all(c == a + sign * b for a, b, c in rows) for sign in SIGNS)
    return _is_distributed(rows)


def _holds_for_places(kind: str, places: Sequence[frozenset[int]], slots: int) -> bool:
    def moved(own: frozenset[int], step: int) -> set[int]:
        return {(at + step) % slots for at in own}

    rows = list(_rows(places))
    if kind == "arithmetic":
        return all(c == a | b for a, b, c in rows) or all(c == a - b for a, b, c in rows)
    if kind == "distribute-three":
        return _is_distributed(rows)
    steps = STEPS if kind == "progression" else (0,)
    return any(all(b == moved(a, n) and c == moved(b, n) for a, b, c in rows) for n in steps)


def _is_distributed(rows: Sequence[tuple[Any, ...]]) -> bool:
    x, y, z = rows[0]
    return set(rows) == {(x, y, z), (y, z, x), (z, x, y)}


def _rows(values: Sequence[Any]) -> Iterator[tuple[Any, ...]]:
    return (tuple(values[start : start + 3]) for start in (0, 3, 6))

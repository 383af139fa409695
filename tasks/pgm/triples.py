"""What a puzzle can be about: a triple puts one relation on one attribute of an object."""

from enum import IntEnum
from typing import NamedTuple

from . import vocabulary


class Attribute(IntEnum):
    """Of shapes, unless it says lines."""

    COLOR = 0
    NUMBER = 1
    POSITION = 2
    SIZE = 3
    TYPE = 4
    LINE_COLOR = 5
    LINE_TYPE = 6

    @property
    def cell(self) -> tuple[int, int]:
        """Its row and column in a rule label."""
        owner, _, name = self.name.lower().rpartition("_")
        return vocabulary.OBJECTS.index(owner or "shape"), vocabulary.ATTRIBUTES.index(name)


class Relation(IntEnum):
    """Numbered as in a rule label, where 0 is none."""

    PROGRESSION = 1
    XOR = 2
    OR = 3
    AND = 4
    UNION = 5


class Triple(NamedTuple):
    attribute: Attribute
    relation: Relation


COLOR, NUMBER, POSITION, SIZE, TYPE, LINE_COLOR, LINE_TYPE = Attribute
PROGRESSION, XOR, OR, AND, UNION = Relation

LOGIC = (XOR, OR, AND)
LOOKS = (TYPE, SIZE, COLOR)  # what each shape has one of
LAYOUT = (NUMBER, POSITION)
LINES = (LINE_COLOR, LINE_TYPE)

VALUES = {COLOR: 10, NUMBER: 10, POSITION: 9, SIZE: 9, TYPE: 10, LINE_COLOR: 10, LINE_TYPE: 6}

_ONLY = {NUMBER: (PROGRESSION, UNION), POSITION: LOGIC, LINE_TYPE: (*LOGIC, UNION)}
TRIPLES = tuple(
    Triple(attribute, relation)
    for attribute in Attribute
    for relation in _ONLY.get(attribute, Relation)
)


def compatible(first: Triple, second: Triple) -> bool:
    """Whether two triples can share a puzzle."""
    if first.attribute in LINES or second.attribute in LINES:
        return (first.attribute in LINES) != (second.attribute in LINES)
    # Logic needs room for several values, so it decides how many shapes there are, as layout does.
    both_count_shapes = all(
        attribute in LAYOUT or relation in LOGIC for attribute, relation in (first, second)
    )
    return first.attribute != second.attribute and not both_count_shapes

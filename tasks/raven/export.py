"""Writing a generated puzzle in the official formats."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import starmap

import numpy as np

from rpmbench.data import Symbols

from ..npz import deflated
from ..sprites import SIDE
from .configurations import CIRCLE, COLORS, EMPTY, Array, Component, Configuration
from .edits import EDITS
from .rules import parse
from .shapes import BLACK, pixel, radius, reach, rotation, sprite, vertices
from .vocabulary import RULES

_RULE_COLUMNS = (
    *("Constant", "Progression", "Arithmetic", "Distribute_Three"),
    *("Number", "Position", "Type", "Size", "Color"),
)
_STRUCTURE_COLUMNS = (
    *("Singleton", "Left_Right", "Up_Down", "Out_In"),
    *("Left", "Right", "Up", "Down", "Out", "In", "Grid"),
    *("Center_Single", "Distribute_Four", "Distribute_Nine"),
    *("Left_Center_Single", "Right_Center_Single", "Up_Center_Single", "Down_Center_Single"),
    *("Out_Center_Single", "In_Center_Single", "In_Distribute_Four"),
)
_OUTLINE = 3  # pixels that an entity's box adds to its height and width


def npz_bytes(dataset: str, configuration: Configuration, puzzle: Symbols, images: Array) -> bytes:
    matrix = np.zeros((len(RULES.slots), len(RULES.factors), len(_RULE_COLUMNS)), np.uint8)
    structure = ["Scene", configuration.structure]
    for index, component in enumerate(configuration.components):
        structure += [component.name, component.layout, "/", "/"]
        for row, (name, attributes) in enumerate(_official_rules(puzzle["rules"][index])):
            words = (name, *attributes.split("/"))
            matrix[index, row] = [column in words for column in _RULE_COLUMNS]
    answer = np.array(puzzle["answer"], np.int64)
    return deflated(
        image=images,
        target=answer,
        # The choice of a solver that is told the rules, and so always finds the answer.
        predict=answer.reshape(1) if dataset == "raven-fair" else answer,
        meta_matrix=np.concatenate(matrix),
        meta_target=matrix.max((0, 1)),
        structure=np.array([*structure, "/", "/"], np.bytes_),
        meta_structure=np.isin(_STRUCTURE_COLUMNS, structure).astype(np.uint8),
    )


def xml_bytes(dataset: str, configuration: Configuration, puzzle: Symbols) -> bytes:
    panels = (_panel(configuration, panel, puzzle["uniformity"]) for panel in puzzle["entities"])
    groups = starmap(_rule_group, enumerate(puzzle["rules"][: len(configuration.components)]))
    parts = [_tag("Panels", panels), _tag("Rules", groups)]
    if dataset == "i-raven":
        candidates = (_candidate(*edit) for edit in enumerate(puzzle["edits"]))
        parts.append(_tag("Modified_attributes", candidates))
    return _tag("Data", parts).encode()


def _tag(tag: str, children: Iterable[str] = (), /, **attributes: object) -> str:
    """ElementTree would take most of an export's time, and no value here needs escaping."""
    start = tag + "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f"<{start}>{inside}</{tag}>" if (inside := "".join(children)) else f"<{start} />"


def _rule_group(index: int, labels: Array) -> str:
    rules = (_tag("Rule", attr=acts_on, name=name) for name, acts_on in _official_rules(labels))
    return _tag("Rule_Group", rules, id=index)


def _candidate(option: int, edits: Array) -> str:
    edited = (
        _tag("Attribute", component_id=index, name=EDITS[edit].title())
        for index, edit in np.argwhere(edits)
    )
    return _tag("Candidate", edited, id=option)


def _official_rules(labels: Array) -> list[tuple[str, str]]:
    """The names of a component's four rules, and of what they act on."""
    return [
        (kind.title().replace("-", "_"), attribute.replace("layout", "number/position").title())
        for kind, attribute in map(parse, RULES.factors, labels, strict=True)
    ]


def _panel(configuration: Configuration, entities: Array, uniformity: Array) -> str:
    components = (
        _tag(
            "Component",
            [_layout(component, part, uniformity[index])],
            id=index,
            name=component.name,
        )
        for index, (component, part) in enumerate(configuration.parts(entities))
    )
    return _tag("Panel", [_tag("Struct", components, name=configuration.structure)])


def _layout(component: Component, part: Array, uniformity: int) -> str:
    entities = [
        _tag(
            "Entity",
            Angle=angle,
            Color=color,
            Size=size,
            Type=shape,
            **_geometry(component, slot, shape, size, angle),
        )
        for slot, (shape, size, color, angle) in enumerate(part.tolist())
        if shape != EMPTY
    ]
    return _tag(
        "Layout",
        entities,
        Number=len(entities) - 1,
        Position=[_slot_box(component, slot) for slot in range(component.slots)],
        Uniformity=uniformity,
        name=component.layout,
    )


@cache
def _geometry(component: Component, slot: int, shape: int, size: int, angle: int) -> dict[str, str]:
    centre = np.array([pixel(fraction) for fraction in component.centres[slot]])
    entity = component.side, centre, shape, size, angle
    return {
        "bbox": json.dumps(_slot_box(component, slot)),
        "mask": json.dumps(_mask(*entity), separators=(",", ":")),
        "real_bbox": json.dumps(_tight_box(*entity)),
    }


def _slot_box(component: Component, slot: int) -> list[float]:
    return [*component.centres[slot], component.side, component.side]


def _tight_box(side: float, centre: Array, shape: int, size: int, angle: int) -> list[float]:
    if shape == CIRCLE:
        corners = np.array([(-1, -1), (1, 1)]) * radius(side, size)
    else:
        corners = (vertices(side, shape, size) @ rotation(angle)[:, :2].T)[:, ::-1]
    low, high = corners.min(0), corners.max(0)
    box = (*(centre + (low + high) / 2), *(high - low + _OUTLINE))
    return [round(float(length) / SIDE, 4) for length in box]


def _mask(side: float, centre: Array, shape: int, size: int, angle: int) -> list[int]:
    """Starts, from 1, and lengths of the runs of pixels that the entity covers completely."""
    solid = sprite(side, shape, size, COLORS[-1], angle) == BLACK
    covered = np.zeros(SIDE * SIDE, np.int8)
    covered[(np.argwhere(solid) + centre - reach(side)) @ (SIDE, 1)] = 1
    runs = np.flatnonzero(np.diff(covered, prepend=0, append=0)) + 1
    runs[1::2] -= runs[::2]
    return list(runs.tolist())

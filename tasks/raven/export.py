"""Writing a generated puzzle in the official formats."""

import io
import json
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from rpmbench.data import Symbols

from ..sprites import SIDE
from .configurations import CIRCLE, COLORS, Array, Component, Configuration
from .edits import EDITS, occupied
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
            matrix[index, row] = np.isin(_RULE_COLUMNS, [name, *attributes.split("/")])
    answer = np.array(puzzle["answer"], np.int64)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        image=images,
        target=answer,
        # The choice of a solver that is told the rules, and so always finds the answer.
        predict=answer.reshape(1) if dataset == "raven-fair" else answer,
        meta_matrix=np.concatenate(matrix),
        meta_target=matrix.max((0, 1)),
        structure=np.array([*structure, "/", "/"], np.bytes_),
        meta_structure=np.isin(_STRUCTURE_COLUMNS, structure).astype(np.uint8),
    )
    return file.getvalue()


def xml_bytes(dataset: str, configuration: Configuration, puzzle: Symbols) -> bytes:
    root = Element("Data")
    SubElement(root, "Panels").extend(
        _panel(configuration, panel, puzzle["uniformity"]) for panel in puzzle["entities"]
    )
    groups = SubElement(root, "Rules")
    for index in range(len(configuration.components)):
        group = SubElement(groups, "Rule_Group", id=str(index))
        for name, attributes in _official_rules(puzzle["rules"][index]):
            SubElement(group, "Rule", attr=attributes, name=name)
    if dataset == "i-raven":
        candidates = SubElement(root, "Modified_attributes")
        for option, edits in enumerate(puzzle["edits"]):
            candidate = SubElement(candidates, "Candidate", id=str(option))
            for index, edit in np.argwhere(edits):
                name = EDITS[edit].title()
                SubElement(candidate, "Attribute", component_id=str(index), name=name)
    return tostring(root)


def _official_rules(labels: Array) -> list[tuple[str, str]]:
    """The names of a component's four rules, and of what they act on."""
    return [
        (kind.title().replace("-", "_"), attribute.replace("layout", "number/position").title())
        for kind, attribute in map(parse, RULES.factors, labels)
    ]


def _panel(configuration: Configuration, entities: Array, uniformity: Array) -> Element:
    panel = Element("Panel")
    structure = SubElement(panel, "Struct", name=configuration.structure)
    for index, (component, part) in enumerate(configuration.parts(entities)):
        slots = np.flatnonzero(occupied(part))
        layout = SubElement(
            SubElement(structure, "Component", id=str(index), name=component.name),
            "Layout",
            Number=str(len(slots) - 1),
            Position=json.dumps([_slot_box(component, slot) for slot in range(component.slots)]),
            Uniformity=str(uniformity[index]),
            name=component.layout,
        )
        layout.extend(_entity(component, int(slot), *part[slot].tolist()) for slot in slots)
    return panel


def _entity(
    component: Component, slot: int, shape: int, size: int, color: int, angle: int
) -> Element:
    centre = np.array([pixel(fraction) for fraction in component.centres[slot]])
    return Element(
        "Entity",
        Angle=str(angle),
        Color=str(color),
        Size=str(size),
        Type=str(shape),
        bbox=json.dumps(_slot_box(component, slot)),
        mask=json.dumps(_mask(component.side, centre, shape, size, angle), separators=(",", ":")),
        real_bbox=json.dumps(_tight_box(component.side, centre, shape, size, angle)),
    )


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
    return [int(number) for number in runs]

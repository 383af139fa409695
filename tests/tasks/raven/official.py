"""Puzzles as plain Python, read from official xml or from symbols. Imports no generator code."""

import json
from collections import namedtuple
from xml.etree import ElementTree

import numpy as np

from rpmbench.tasks.raven.vocabulary import FOLDERS, RULES

ARCHIVES = {"raven": "RAVEN", "i-raven": "I-RAVEN", "raven-fair": "RAVEN-FAIR"}
SLOTS = {
    "center": [1],
    "2x2": [4],
    "3x3": [9],
    "lr": [1, 1],
    "ud": [1, 1],
    "oic": [1, 1],
    "oig": [1, 4],
}

Entity = namedtuple("Entity", "type size color angle")
# The parameter is None where it is not known, as in the official files.
Rule = namedtuple("Rule", "name attribute parameter")
# Each of the 16 panels maps the occupied slots to their entities.
Component = namedtuple("Component", "slots uniformity rules panels")
Puzzle = namedtuple("Puzzle", "components answer")


def _official_rule(factor, label):
    if factor != "layout":
        return label.title().replace("-", "_"), factor.title()
    if label == "constant":
        return "Constant", "Number/Position"
    name, attribute = label.title().rsplit("-", 1)
    return name.replace("-", "_"), attribute


_NAMES = [
    [_official_rule(factor, label) for label in labels] for factor, labels in RULES.factors.items()
]


def official_files(unpacked, dataset, configuration):
    """The xml and the arrays of each official sample."""
    folder = unpacked(f"raven/{ARCHIVES[dataset]}.tar.xz") / FOLDERS[configuration]
    paths = sorted(folder.glob("*.npz"))
    assert len(paths) == 10
    for path in paths:
        with np.load(path) as arrays:
            yield path.with_suffix(".xml").read_bytes(), dict(arrays)


def from_xml(xml, answer):
    root = ElementTree.fromstring(xml)
    components = []
    for group in root.iter("Rule_Group"):
        layouts = root.findall(f".//Component[@id='{group.get('id')}']/Layout")
        boxes = json.loads(layouts[0].get("Position"))
        panels = [
            {
                boxes.index(json.loads(entity.get("bbox"))): Entity(
                    *(int(entity.get(field.title())) for field in Entity._fields)
                )
                for entity in layout
            }
            for layout in layouts
        ]
        rules = [Rule(rule.get("name"), rule.get("attr"), None) for rule in group]
        components.append(Component(len(boxes), int(layouts[0].get("Uniformity")), rules, panels))
    return Puzzle(components, int(answer))


def from_symbols(symbols, configuration):
    names = ("entities", "rules", "parameters", "uniformity", "answer")
    puzzles = []
    for entities, labels, parameters, uniformity, answer in zip(
        *(symbols[name].tolist() for name in names), strict=True
    ):
        components, start = [], 0
        for index, slots in enumerate(SLOTS[configuration]):
            panels = [
                {s: Entity(*e) for s, e in enumerate(panel[start : start + slots]) if e[0] > 0}
                for panel in entities
            ]
            rules = [
                Rule(*_NAMES[factor][labels[index][factor]], parameter)
                for factor, parameter in enumerate(parameters[index])
            ]
            components.append(Component(slots, uniformity[index], rules, panels))
            start += slots
        puzzles.append(Puzzle(components, answer))
    return puzzles


def to_symbols(puzzle):
    """What drawing and export need of one puzzle."""
    entities = [
        [
            component.panels[panel].get(slot, (-1,) * 4)
            for component in puzzle.components
            for slot in range(component.slots)
        ]
        for panel in range(16)
    ]
    rules = np.full((2, 4), -1)
    for index, component in enumerate(puzzle.components):
        rules[index] = [_NAMES[f].index(rule[:2]) for f, rule in enumerate(component.rules)]
    symbols = {
        "entities": entities,
        "answer": puzzle.answer,
        "rules": rules,
        "uniformity": [component.uniformity for component in puzzle.components],
        "edits": np.zeros((8, len(puzzle.components), 5)),
    }
    return {name: np.array(value, np.int8) for name, value in symbols.items()}

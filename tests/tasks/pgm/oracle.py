"""A plain-Python reading of PGM puzzles, which shares no logic with the generator.

A puzzle is a dict of `target`, `triples` (object, attribute, relation) and 16 `panels`. A panel has
`shapes`, each with a slot, type, size and color, and `lines`, from type to color.
"""

import operator
from dataclasses import dataclass
from functools import cached_property

SHAPE_TYPES = [
    *("circle", "tri_up", "tri_right", "tri_left", "tri_down"),
    *("square", "pentagon", "hexagon", "octagon", "star"),
]
LINE_TYPES = ["diag_down", "diag_up", "vertical", "horizontal", "diamond", "circle"]

LOGIC = {"XOR": operator.xor, "OR": operator.or_, "AND": operator.and_}
RELATIONS = ["progression", *LOGIC, "consistent_union"]
POSSIBLE = {
    ("shape", "color"): RELATIONS,
    ("shape", "number"): ["progression", "consistent_union"],
    ("shape", "position"): list(LOGIC),
    ("shape", "size"): RELATIONS,
    ("shape", "type"): RELATIONS,
    ("line", "color"): RELATIONS,
    ("line", "type"): [*LOGIC, "consistent_union"],
}
TRIPLES = {(*attribute, relation) for attribute in POSSIBLE for relation in POSSIBLE[attribute]}
RUNS = {"rows": [(0, 1, 2), (3, 4, 5), (6, 7)], "columns": [(0, 3, 6), (1, 4, 7), (2, 5)]}


@dataclass
class Puzzle:
    panels: list
    triples: set
    target: int
    stride: int = 1  # between neighbouring colors and sizes

    @cached_property
    def shown(self):
        """For each attribute, the set of values in each panel."""
        return {name: [values(panel, *name) for panel in self.panels] for name in POSSIBLE}

    def is_fixed(self, attribute):
        return len({shown for shown in self.shown[attribute] if shown}) <= 1

    def completions(self, triple, direction):
        """The options that complete `triple`, or None unless both whole runs obey it."""
        *attribute, relation = triple
        shown = self.shown[tuple(attribute)]
        first, second, last = ([shown[i] for i in run] for run in RUNS[direction])
        step = self.stride if attribute[1] in ("color", "size") else 1
        if not all(obeys(relation, run, first, step) for run in (first, second)):
            return None
        return {i for i in range(8) if obeys(relation, [*last, shown[8 + i]], first, step)}

    def directions(self, triple):
        return [way for way in RUNS if self.target in (self.completions(triple, way) or ())]

    def valid_options(self):
        """The options that complete every stated triple, along the rows or down the columns."""
        valid = set(range(8))
        for triple in self.triples:
            valid &= set().union(*(self.completions(triple, way) or () for way in RUNS))
        return valid

    def apparent_rules(self):
        """Without being told: the completions of each (triple, direction) that the context fits."""
        found = {
            (triple, way): self.completions(triple, way)
            for triple in TRIPLES
            if not self.is_fixed(triple[:2])
            for way in RUNS
        }
        return {rule: options for rule, options in found.items() if options is not None}

    def vote(self, pick=max):
        """The chance that the option with most values in common with the others is the answer."""
        options = [shown[8:] for shown in self.shown.values()]
        votes = [sum(shown.count(shown[i]) for shown in options) for i in range(8)]
        return (votes[self.target] == pick(votes)) / votes.count(pick(votes))


def values(panel, kind, attribute):
    if kind == "line":
        return frozenset(panel["lines"] if attribute == "type" else panel["lines"].values())
    if attribute == "number":
        return frozenset([len(panel["shapes"])])
    if attribute == "type":
        return frozenset(SHAPE_TYPES.index(shape["type"]) for shape in panel["shapes"])
    key = "slot" if attribute == "position" else attribute
    return frozenset(shape[key] for shape in panel["shapes"])


def obeys(relation, run, first_run, step):
    if not all(run):
        return False
    if relation in LOGIC:
        return LOGIC[relation](run[0], run[1]) == run[2]
    if any(len(shown) != 1 for shown in run):
        return False
    if relation == "consistent_union":
        return len(set(run)) == 3 and set(run) == set(first_run)
    (a,), (b,), (c,) = run
    return b - a == c - b == step


def read(symbols, stride=1):
    """The puzzles in a generator's symbols."""
    arrays = (symbols[key].tolist() for key in ("shapes", "lines", "rules", "answer"))
    return [
        Puzzle(list(map(_panel, shapes, lines, strict=True)), _triples(rules), answer, stride)
        for shapes, lines, rules, answer in zip(*arrays, strict=True)
    ]


def _panel(shapes, lines):
    return {
        "shapes": [
            {"slot": slot, "type": SHAPE_TYPES[kind], "size": size, "color": color}
            for slot, (kind, size, color) in enumerate(shapes)
            if kind >= 0
        ],
        "lines": {kind: color for kind, color in zip(LINE_TYPES, lines, strict=True) if color >= 0},
    }


def _triples(rules):
    return {
        (kind, attribute, RELATIONS[code - 1])
        for kind, row in zip(("shape", "line"), rules, strict=True)
        for attribute, code in zip(
            ("color", "number", "position", "size", "type"), row, strict=True
        )
        if code > 0
    }

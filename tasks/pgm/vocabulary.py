"""The names that PGM's generator and its reader share."""

from rpmbench import Rules

# Our name for each regime, and its name in the official archives.
ARCHIVES = {
    "neutral": "neutral",
    "interpolation": "interpolation",
    "extrapolation": "extrapolation",
    "heldout-shape-color": "attrs.shape.color",
    "heldout-line-type": "attrs.line.type",
    "heldout-triples": "attr.rels",
    "heldout-triple-pairs": "attr.rel.pairs",
    "heldout-attribute-pairs": "attrs.pairs",
}

# In the order of the twelve bits that encode a triple in the official files.
OBJECTS = ("shape", "line")
ATTRIBUTES = ("color", "number", "position", "size", "type")
RELATIONS = ("progression", "XOR", "OR", "AND", "consistent_union")

# A label is a table of objects by attributes, so each triple is one of its cells.
RULES = Rules(slots=OBJECTS, factors=dict.fromkeys(ATTRIBUTES, ("none", *RELATIONS)))

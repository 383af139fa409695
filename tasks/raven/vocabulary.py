"""The names that RAVEN's generator and its reader share."""

from rpmbench import Objects, Rules

DATASETS = ("raven", "i-raven", "raven-fair")

# Our name for each configuration, and its folder in the official datasets.
FOLDERS = {
    "center": "center_single",
    "2x2": "distribute_four",
    "3x3": "distribute_nine",
    "lr": "left_center_single_right_center_single",
    "ud": "up_center_single_down_center_single",
    "oic": "in_center_single_out_center_single",
    "oig": "in_distribute_four_out_center_single",
}

# A slot is a component: left, up or outer comes first. Step sizes and signs are not labelled,
# because the official files do not store them.
RULES = Rules(
    slots=("first", "second"),
    factors={
        "layout": (
            "constant",
            "progression-number",
            "arithmetic-number",
            "distribute-three-number",
            "progression-position",
            "arithmetic-position",
            "distribute-three-position",
        ),
        "type": ("constant", "progression", "distribute-three"),
        "size": ("constant", "progression", "arithmetic", "distribute-three"),
        "color": ("constant", "progression", "arithmetic", "distribute-three"),
    },
)

# The official levels. Slots run by component, and then row by row.
OBJECTS = Objects(slots=9, attributes=("type", "size", "color", "angle"))

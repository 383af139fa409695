"""Reading the summaries of older formats. Stored groups are never rewritten.

A new field with a default needs nothing here. Any other change raises the format, by adding a
migration to the end of the list, and gets a store of the format before it in `tests/stores`.
"""

from collections.abc import Callable
from typing import Any

Attributes = dict[str, Any]


def _from_format_1(old: Attributes) -> Attributes:
    if old["kind"] != "Result":
        return old
    is_run, caveats = old["id"] == old["run"], []
    if is_run and (old["data"] == "files" or old["init"]):
        caveats.append("stored before runs left out trained-on puzzles, which `eval` does")
    if "scored with" in old["code"]:
        caveats.append("scored with edited code that was not checked against the run")
    # An evaluation recorded the precision of its scoring, not that of the training.
    trained = is_run and old["settings"]["train.steps"]
    return old | {
        "trained_in": [old["environment"]["precision"]] if trained else [],
        "trained_at": old["finished"],
        "caveats": caveats,
    }


MIGRATIONS: list[Callable[[Attributes], Attributes]] = [_from_format_1]
FORMAT = len(MIGRATIONS) + 1


def migrated(attributes: Attributes) -> Attributes:
    for migration in MIGRATIONS[attributes["rpmbench_format"] - 1 :]:
        attributes = migration(attributes)
    return attributes

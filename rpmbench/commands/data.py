"""The commands that look at puzzles, export them or import them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..api.limits import MOST_LISTED
from ..api.plugin import SPLITS, describe_rules
from ..data.export import export
from ..data.files.opening import open_cache
from ..data.splits import open_task
from ..discovery.registry import registry
from ..errors import check_choice, check_range
from ..filesystem import PathLike, out_file, write_out
from ..settings import override
lazy from ..reporting.audit import Audit, audit
lazy from ..reporting.pictures import draw_puzzle, png

USUAL_PIXELS, FULL_PIXELS, LARGEST_PIXELS = 80, 160, 320


@dataclass(frozen=True)
class Shown:
    path: Path
    configuration: str
    answer: int  # from 0
    rules: dict[str, dict[str, str]]  # by slot, then by factor

    def __str__(self) -> str:
        title = f"{self.path}: {self.configuration}, answer {self.answer}"
        return "\n  ".join([title, *describe_rules(self.rules)])


def data_show(
    *,
    task: str,
    data: PathLike | None = None,
    split: str = "test",
    index: int = 0,
    pixels: int | None = None,
    set: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Shown:
    """Draw one puzzle, and give its rules and its answer.

    Args:
        task: A task from `rpmbench.list()`.
        data: A folder, tar or zip of official files. Without it, puzzles are generated.
        split: "test", "val" or "train".
        index: The puzzle's place in the split, from 0.
        pixels: The side of a panel. The default is 160, or the usual cache's 80 with `data`.
        set: Changes to the task's settings, such as {"task.seed": 1}.
        out: The PNG file to write. The default is TASK-SPLIT-INDEX.png.
    """
    plugin, name = registry().tasks.find(task), check_choice("split", split, SPLITS)
    pixels = pixels if pixels is not None else FULL_PIXELS if data is None else USUAL_PIXELS
    check_range("--pixels", pixels, 1, LARGEST_PIXELS)
    puzzle = open_task(plugin, data, set, pixels, [name])[name].at(index)
    file = out_file(out or f"{task}-{split}-{index}.png", ".png")
    write_out(file, png(draw_puzzle(puzzle)))
    configuration = plugin.info.configurations[int(puzzle.configuration)]
    rules = plugin.info.rules.spell(puzzle.rules[0].tolist()) if plugin.info.rules else {}
    return Shown(file, configuration, int(puzzle.answer), rules)


def data_audit(
    *,
    task: str,
    data: PathLike | None = None,
    other_task: str | None = None,
    other_data: PathLike | None = None,
    count: int | None = None,
    set: Mapping[str, Any] | None = None,
) -> Audit:
    """Look for shortcuts: biased options, uneven answers, duplicates and shared contexts.

    Args:
        task: A task from `rpmbench.list()`.
        data: A folder, tar or zip of official files. Without it, puzzles are generated.
        other_task: The task of a second dataset, whose contexts are compared with these.
        other_data: The files of that second dataset.
        count: The most puzzles of each split. The default is all files, or 10,000 generated ones.
        set: Changes to the task's settings, such as {"task.seed": 1}.
    """
    if count is not None:
        check_range("--count", count, 1, MOST_LISTED)
    find, names, other = registry().tasks.find, (task, other_task or task), None
    splits = open_task(find(task), data, set, USUAL_PIXELS)
    if other_task or other_data:
        other = open_task(find(names[1]), other_data, None, USUAL_PIXELS)
    return audit(splits, other, names, count)


def data_export(
    *, task: str, out: PathLike, count: int = 700, set: Mapping[str, Any] | None = None
) -> Path:
    """Write generated puzzles in the official format, and give their folder.

    Args:
        task: A task from `rpmbench.list()`.
        out: A new or empty folder.
        count: The number of puzzles. Of every ten, two are for validation and two for test.
        set: Changes to the task's settings, such as {"task.seed": 1}.
    """
    plugin, folder = registry().tasks.find(task), Path(out).expanduser().absolute()
    check_range("--count", count, 1, MOST_LISTED)
    export(plugin, override({"task": plugin.settings}, set or {})["task"], count, folder)
    return folder


def data_import(*, task: str, data: PathLike, pixels: int = USUAL_PIXELS) -> Path:
    """Build the cache of official files ahead of a run, and give its folder.

    Args:
        task: A task from `rpmbench.list()`.
        data: A folder, tar or zip.
        pixels: The side of the panels that your solver takes.
    """
    check_range("--pixels", pixels, 1, LARGEST_PIXELS)
    return open_cache(registry().tasks.find(task), data, pixels).folder

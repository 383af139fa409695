"""A task's splits: generated, or from the files that the user names. Never one for the other."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ..api.plugin import SPLITS, Split, Task, TaskSettings
from ..errors import UserError
from ..filesystem import PathLike
from ..hashing import digest
from ..settings import override
from .files.cache import Cache
from .files.objects import training_objects
from .files.opening import absolute, open_cache
from .generated import Generated
from .puzzles import UNLIMITED, Puzzles


class Splits(dict[Split, Puzzles]):
    """A task's puzzles, by split. They are generated unless they have a `path`."""

    def __init__(
        self, puzzles: Mapping[Split, Puzzles], path: str | None = None, exported: bool = False
    ) -> None:
        super().__init__(puzzles)
        self.path, self.source = path, "files" if path else "generated"
        self.exported = exported  # the files were written by `data export`, and are not official

    def fingerprint(self, *splits: Split) -> str:
        return digest(self.exported, [self[split].fingerprint for split in splits])

    def check_finite(self, *splits: Split) -> None:
        for split in splits:
            if len(self[split]) == UNLIMITED:
                raise UserError(f"An unlimited split cannot be scored. Give task.{split} a size.")

    def describe(self) -> str:
        sizes = ", ".join(
            f"{'unlimited' if len(puzzles) == UNLIMITED else f'{len(puzzles):,}'} {split}"
            for split, puzzles in self.items()
        )
        exported = ", exported by rpmbench" if self.exported else ""
        return f"{describe_data(self.path)}{exported}; {sizes}"


def describe_data(path: PathLike | None) -> str:
    return f"files in {path}" if path else "generated, not the official set"


def open_splits(
    task: Task,
    settings: TaskSettings,
    path: PathLike | None,
    pixels: int,
    splits: Sequence[Split] | None = None,
    objects: bool = False,
    together: bool = False,
) -> Splits:
    """The `splits` of a task, which must all exist. Without `splits`, those that do.

    With `objects`, the training split has its object labels. No other split ever has.
    """
    sizes = {
        split: UNLIMITED if getattr(settings, split) == "unlimited" else getattr(settings, split)
        for split in splits or SPLITS
    }
    labels = {"train": task.info.objects} if objects else {}
    if path is None:
        generators = task.generators(settings)
        generated = {
            split: Generated(generators, split, size, settings.seed, pixels, labels.get(split))
            for split, size in sizes.items()
        }
        return Splits(generated)

    _refuse_generator_settings(task, settings)
    cache = open_cache(task, path, pixels, together)
    for wanted in [[split] for split in splits] if splits else [list(SPLITS)]:
        _require(task, cache, wanted, path)
    found = {split: cache.puzzles(split, size, settings.seed) for split, size in sizes.items()}
    if objects:
        found["train"].label(training_objects(task, path, found["train"].rows))
    kept = {split: found[split] for split in found if len(found[split])}
    return Splits(kept, str(absolute(path)), cache.exported)


def open_task(
    task: Task,
    path: PathLike | None,
    changes: Mapping[str, Any] | None,
    pixels: int,
    splits: Sequence[Split] | None = None,
) -> Splits:
    """With the task's default settings, but for the `changes` that `--set` gives."""
    settings = override({"task": task.default_settings(path)}, changes or {})["task"]
    return open_splits(task, settings, path, pixels, splits)


def _refuse_generator_settings(task: Task, settings: TaskSettings) -> None:
    common = {name: getattr(settings, name) for name in asdict(TaskSettings())}
    for name, default in asdict(replace(task.settings, **common)).items():
        if getattr(settings, name) != default:
            raise UserError(f"The setting task.{name} is for generated puzzles, not for --data.")


def _require(task: Task, cache: Cache, splits: Sequence[Split], path: PathLike) -> None:
    names = task.info.configurations
    held = np.unique(np.concatenate([cache.rows(split)["configuration"] for split in splits]))
    if not len(held):
        others = ", ".join(split for split in SPLITS if len(cache.rows(split)))
        raise UserError(f"{path} has no {splits[0]} split for {task.name}. It has: {others}.")
    if len(held) < len(names):
        missing = ", ".join(name for index, name in enumerate(names) if index not in held)
        where = f" in its {splits[0]} split" if len(splits) == 1 else ""
        raise UserError(
            f"{path} lacks the configurations {missing}{where}, which {task.name} needs. "
            f"It has: {', '.join(names[index] for index in held)}. "
            "Give the dataset's root, or choose a task of one configuration."
        )

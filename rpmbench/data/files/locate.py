"""Picking a task's dataset out of whatever `--data` names."""

import os
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path, PurePath

from ...api.plugin import SPLITS
from ...errors import UserError
from .reader import Reader
from .sources import ARCHIVES, is_litter, is_subfolder

DEPTH = 4  # levels of folders that are searched for a dataset
GLANCE = 5_000  # files that are looked at before a folder or archive is taken for another dataset


class Search:
    """A search for one reader's dataset under the path that the user gave."""

    def __init__(self, reader: Reader, given: Path) -> None:
        self.reader = reader
        self.given = given

    def sources(self) -> tuple[Path, list[Path]]:
        """The one folder or archive to import, and those beside it that are passed over."""
        if not self.given.is_dir():
            return self.given, []
        files = list(_glance(self.given, DEPTH))
        folders = {Path(self.dataset_of(file)) for file in files if self.reader.entry(file)}
        archives = [file for file in files if file.name.lower().endswith(ARCHIVES)]
        named = [archive for archive in archives if self.reader.dataset_named(archive.name)]
        if not (candidates := [*folders, *named] or archives):
            raise self.nothing_but(next((file for file in files if file.suffix == ".npz"), None))
        chosen = self.choose(candidates)
        if not chosen.is_relative_to(self.given):
            return self.given, []
        return chosen, sorted(
            path for path in {*folders, *archives} if not path.is_relative_to(chosen)
        )

    def dataset_of(self, file: PurePath) -> PurePath:
        """The folder of the dataset that a puzzle's file belongs to."""
        folder = file.parent
        while folder.name in self.reader.subfolders or folder.name in SPLITS:
            folder = folder.parent
        return folder

    def named(self, dataset: PurePath) -> str | None:
        """The dataset that a path's name suggests, or failing that the folders around it."""
        around = (folder for folder in dataset.parents if folder.is_relative_to(self.given))
        suggestions = (self.reader.dataset_named(path.name) for path in (dataset, *around))
        return next(filter(None, suggestions), None)

    def choose[P: PurePath](self, candidates: Collection[P]) -> P:
        """The dataset that was given itself, the only one, or the only one of the right name."""
        known = set(candidates)
        candidates = [path for path in candidates if known.isdisjoint(self._owners(path))]
        candidates = [path for path in candidates if path == self.given] or candidates
        ours = [path for path in candidates if self.named(path) == self.reader.dataset]
        if len(ours or candidates) == 1:
            return next(iter(ours or candidates))
        problem = "several datasets" if ours else "no dataset"
        found = ", ".join(sorted(os.path.relpath(path, self.given) for path in ours or candidates))
        raise UserError(
            f"{self.given} holds {problem} named {self.reader.dataset}. "
            f"Give --data the one that you mean. Found: {found}."
        )

    def parts(self, candidates: Collection[PurePath]) -> list[PurePath]:
        """The chosen dataset, and then the folders inside it that hold more of its puzzles."""
        chosen = self.choose(candidates)
        return [chosen, *sorted(path for path in candidates if chosen in self._owners(path))]

    def _owners(self, path: PurePath) -> Iterator[PurePath]:
        """The folders that it may be a part of. One that is named as another dataset is no part."""
        for parent in path.parents:
            if self.reader.dataset_named(path.name) not in (None, self.reader.dataset):
                return
            yield (path := parent)

    def nothing_but(self, stray: PurePath | None) -> UserError:
        """The error for a source that has none of the task's files."""
        message = f"{self.given} holds no files named {self.reader.pattern}."
        if stray:
            message += f" It holds others, such as {stray.parent.name}/{stray.name}."
            message += f" {self.reader.advise(stray)}"
        return UserError(message.rstrip())


def _glance(folder: Path, depth: int) -> Iterator[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    with os.scandir(folder) as listing:
        items = [item for item in islice(listing, GLANCE) if not is_litter(item.name)]
    for item in items:
        if not is_subfolder(item):
            yield Path(item.path)
        elif depth:
            yield from _glance(Path(item.path), depth - 1)

"""Telling a task's puzzles from everything else in a source, and naming what is not used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from ...api.plugin import SPLITS
from ...errors import UserError, listed
from .cache import Rows
from .locate import GLANCE, Search
from .npz import EXPORT_MARK, check_size
from .reader import Entry
from .sources import Member, may_hold_puzzles, reading


@dataclass(frozen=True)
class Found:
    member: Member
    entry: Entry
    dataset: int  # an archive may hold several, and a stream cannot look ahead


@dataclass(frozen=True)
class Verdict:
    folders: list[PurePath]  # the dataset's own, and then those inside it
    files: int
    exported: bool  # by rpmbench


class Scan:
    def __init__(self, search: Search, source: PurePath) -> None:
        self._search = search
        self._reader = search.reader
        self._source = source
        self._datasets: dict[PurePath, int] = {}
        self._sizes: Counter[PurePath] = Counter()
        self._samples: dict[PurePath, dict[PurePath, bytes]] = defaultdict(dict)
        self.notes: list[str] = []  # on files that are not used, or not where they were expected

    def puzzles(self, members: Iterable[Member]) -> Iterator[Found]:
        """The task's npz files. Samples for `verdict` are kept on the way."""
        sampled = set()
        stray, foreign = None, 0
        for member in members:
            path = member.path
            is_npz = path.suffix == ".npz"
            if entry := self._reader.entry(path if is_npz else path.with_suffix(".npz")):
                dataset = self._search.dataset_of(path)
                with reading(path):
                    check_size(member.size)
                    if (kind := (path.parent, path.suffix)) not in sampled:
                        sampled.add(kind)
                        self._samples[dataset][path] = member.read()
                if is_npz:
                    self._sizes[dataset] += 1
                    number = self._datasets.setdefault(dataset, len(self._datasets))
                    yield Found(member, entry, number)
                    continue
            if may_hold_puzzles(path.name):
                stray = stray or path
                if not self._reader.leaves_out(path):
                    foreign, example = foreign + 1, path
                if foreign > GLANCE and not self._datasets:
                    break  # rather than stream 50 GB of the wrong dataset
        if not self._datasets:
            raise self._search.nothing_but(stray)
        if foreign:
            self.notes.append(
                f"Ignored {foreign:,} .npz or archive not named {self._reader.pattern}, "
                f"such as {self._name(example)}."
            )

    def verdict(self) -> Verdict:
        """Which of the folders that went by are the task's dataset."""
        folders = self._search.parts(self._datasets)
        samples = {path: data for folder in folders for path, data in self._samples[folder].items()}
        with reading(folders[0]):
            self._reader.verify(self._search.named(folders[0]), samples)
        if others := sorted(self._sizes.keys() - set(folders)):
            self._note("Left out, as another dataset:", self._count(others), others)
        exported = any(data.endswith(EXPORT_MARK) for data in samples.values())
        return Verdict(folders, self._count(folders), exported)

    def select(self, rows: Rows, folders: list[PurePath]) -> Rows:
        """The rows of `folders`. A puzzle that several of them hold is taken from the first."""
        places = np.full(len(self._datasets), -1)
        places[[self._datasets[folder] for folder in folders]] = np.arange(len(folders))
        rows = rows[places[rows["dataset"]] >= 0]
        rows = rows[places[rows["dataset"]].argsort(kind="stable")]
        rows = self._without(rows, rows["configuration"] < 0, "Left out, as other configurations:")
        if not len(rows):
            raise self._search.nothing_but(None)
        _, first, same = np.unique(rows["digest"], return_index=True, return_inverse=True)
        copies = rows["dataset"] != rows["dataset"][first][same]
        rows = self._without(rows, copies, "Left out, as copies of others:")
        self._refuse_namesakes(rows)
        if len(inner := rows[places[rows["dataset"]] > 0]):
            self._note("Also read:", len(inner), self._folders(inner))
        return rows

    def _refuse_namesakes(self, rows: Rows) -> None:
        keys = rows[["split", "configuration", "number"]]
        names, counts = np.unique(keys, return_counts=True)
        if counts.max() > 1:
            name = names[counts.argmax()]
            split, _, number = name.item()
            where = " and ".join(map(self._name, self._folders(rows[keys == name])))
            raise UserError(
                f"{self._source} holds {SPLITS[split]} puzzle {number} twice, in {where}. "
                "Keep one copy."
            )

    def _without(self, rows: Rows, unwanted: np.ndarray, fate: str) -> Rows:
        if unwanted.any():
            self._note(fate, int(unwanted.sum()), self._folders(rows[unwanted]))
        kept: Rows = rows[~unwanted]
        return kept

    def _note(self, fate: str, count: int, folders: list[PurePath]) -> None:
        self.notes.append(f"{fate} {count:,} puzzles in {listed(map(self._name, folders))}.")

    def _count(self, folders: Iterable[PurePath]) -> int:
        return sum(self._sizes[folder] for folder in folders)

    def _folders(self, rows: Rows) -> list[PurePath]:
        folders = list(self._datasets)
        return [folders[number] for number in np.unique(rows["dataset"])]

    def _name(self, path: PurePath) -> str:
        """Without the source's own place, which a cache outlives."""
        inside = self._source in path.parents
        return str(path.relative_to(self._source)) if inside else "the top folder"

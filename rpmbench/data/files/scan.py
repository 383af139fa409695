"""Telling a task's puzzles from everything else in a source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath

from ...progress import say
from .locate import GLANCE, Search
from .npz import EXPORT_MARK, check_size
from .reader import Entry
from .sources import Member, reading


@dataclass(frozen=True)
class Found:
    member: Member
    entry: Entry
    dataset: int  # an archive may hold several, and a stream cannot look ahead


class Scan:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._reader = search.reader
        self._datasets: dict[PurePath, int] = {}
        self._samples: dict[PurePath, dict[PurePath, bytes]] = defaultdict(dict)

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
                    number = self._datasets.setdefault(dataset, len(self._datasets))
                    yield Found(member, entry, number)
            elif is_npz:
                stray = stray or path
                if not self._reader.leaves_out(path):
                    foreign, example = foreign + 1, path
                if foreign > GLANCE and not self._datasets:
                    break  # rather than stream 50 GB of the wrong dataset
        if not self._datasets:
            raise self._search.nothing_but(stray)
        if foreign:
            say(f"Ignored {foreign:,} .npz not named {self._reader.pattern}, such as {example}")

    def verdict(self) -> tuple[int, bool]:
        """Which of the datasets that went by is the task's, and whether we exported it."""
        chosen = self._search.choose(self._datasets)
        samples = self._samples[chosen]
        with reading(chosen):
            self._reader.verify(self._search.named(chosen), samples)
        return self._datasets[chosen], any(data.endswith(EXPORT_MARK) for data in samples.values())

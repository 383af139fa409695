"""Telling a task's puzzles from everything else in a source."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

from ...errors import UserError
from .locate import GLANCE, Search
from .npz import EXPORT_MARK, BadFileError, check_size
from .reader import Entry
from .sources import DAMAGE, Member


@dataclass(frozen=True)
class Found:
    member: Member
    entry: Entry
    dataset: int  # an archive may hold several, and a stream cannot look ahead


@contextmanager
def blaming(path: PurePath) -> Iterator[None]:
    """Turns what is wrong with a file into a message that names it."""
    try:
        yield
    except BadFileError as error:
        raise UserError(f"{path} {error}.") from None
    except DAMAGE as error:
        raise UserError(f"Cannot read {path}: {error}.") from None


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
                with blaming(path):
                    check_size(member.size)
                    if (kind := (path.parent, path.suffix)) not in sampled:
                        sampled.add(kind)
                        self._samples[dataset][path] = member.read()
                if is_npz:
                    number = self._datasets.setdefault(dataset, len(self._datasets))
                    yield Found(member, entry, number)
            elif is_npz and not self._datasets:
                stray = stray or path
                foreign += path.parent.name not in self._reader.subfolders
                if foreign > GLANCE:  # rather than stream 50 GB of the wrong dataset
                    break
        if not self._datasets:
            raise self._search.nothing_but(stray)

    def verdict(self) -> tuple[int, bool]:
        """Which of the datasets that went by is the task's, and whether we exported it."""
        chosen = self._search.choose(self._datasets)
        samples = self._samples[chosen]
        with blaming(chosen):
            self._reader.verify(self._search.named(chosen), samples)
        return self._datasets[chosen], any(data.endswith(EXPORT_MARK) for data in samples.values())

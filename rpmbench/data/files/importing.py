"""Converting the user's files into a cache, once, on all cores."""

import errno
import os
import shutil
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path, PurePath

import numpy as np
import torch
from filelock import FileLock
from platformdirs import user_cache_path

from ...errors import UserError
from ...identity import digest
from ...interfaces import SPLITS, PathLike, Task
from ...progress import bar, say
from ..resize import resize
from .cache import ABOUT, CODEC, FORMAT, Cache, Rows, row_type
from .draft import Draft
from .locate import GLANCE, Search
from .npz import EXPORT_MARK, BadFileError, check_size, load_arrays
from .reader import Entry
from .sources import DAMAGE, Member, members, stamp

TRIAL = 500  # puzzles from which the size of the whole cache is forecast


def absolute(path: PathLike) -> Path:
    """Without following links, whose own names may be what tells one dataset from another."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def open_cache(task: Task, data: PathLike, pixels: int) -> Cache:
    """The cache of a task's files under `data`, which are imported if need be."""
    given = absolute(data)
    if not data or not given.exists():
        raise UserError(f"--data {os.fspath(data)!r} does not exist.")
    wanted = {"format": FORMAT, "task": task.name, "pixels": pixels}
    if (given / ABOUT).exists() and given.suffix != ".partial":
        return _given_cache(given, wanted)
    search = Search(task.reader(), given)
    source = search.source()
    root = Path(os.environ.get("RPMBENCH_CACHE") or user_cache_path("rpmbench")).expanduser()
    folder = root / f"{task.name}-{pixels}px-{digest(wanted, stamp(source))}"
    if not folder.exists():
        say(f"Importing {source} into {folder}")
        with _writing(root), FileLock(root / f".{folder.name}.lock"):
            if not folder.exists():  # unless another run did it while this one waited
                with Draft(folder, row_type(task.info)) as draft:
                    rows, exported = Import(task, search, pixels).run(source, draft)
                    draft.finish(rows, {**wanted, "source": str(source), "exported": exported})
    return Cache(folder)


def _given_cache(folder: Path, wanted: dict[str, object]) -> Cache:
    cache = Cache(folder)
    for key, value in wanted.items():
        if cache.about[key] != value:
            raise UserError(f"{folder} is a cache with {key} {cache.about[key]}, not {value}.")
    return cache


@contextmanager
def _writing(root: Path) -> Iterator[None]:
    try:
        root.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write the cache in {root}: {error.strerror}. "
            "Make room there, or set RPMBENCH_CACHE to another folder."
        ) from None


@contextmanager
def _blaming(path: PurePath) -> Iterator[None]:
    try:
        yield
    except BadFileError as error:
        raise UserError(f"{path} {error}.") from None
    except DAMAGE as error:
        raise UserError(f"Cannot read {path}: {error}.") from None


class Import:
    """One pass over a source. Threads suffice, as inflating and resizing release the GIL."""

    def __init__(self, task: Task, search: Search, pixels: int) -> None:
        self._search = search
        self._reader = search.reader
        self._pixels = pixels
        self._row_type = row_type(task.info)
        self._datasets: dict[PurePath, int] = {}
        self._samples: dict[PurePath, dict[PurePath, bytes]] = defaultdict(dict)

    def run(self, source: Path, draft: Draft) -> tuple[Rows, bool]:
        """Fill `draft`. Gives the rows of the task's dataset, and whether we exported it."""
        resumed, size_then = draft.count, draft.size
        if resumed:
            say(f"Continuing after the {resumed:,} puzzles that are already in.")
        with members(source) as files, bar("import") as progress:
            began = 0.0
            for done, row, frame in self._convert_all(files, skip=resumed):
                draft.append(row, frame)
                began = began or done
                if draft.count == resumed + TRIAL and done > began:
                    _check_room(
                        draft.folder, (draft.size - size_then) * (1 - done) / (done - began)
                    )
                progress.update(done, f"{draft.count:,} puzzles")

        chosen = self._search.choose(self._datasets)
        samples = self._samples[chosen]
        with _blaming(chosen):
            self._reader.verify(self._search.named(chosen), samples)
        rows = draft.rows()
        rows = rows[(rows["dataset"] == self._datasets[chosen]) & (rows["configuration"] >= 0)]
        if not len(rows):
            raise self._search.nothing_but(None)
        return rows, any(data.endswith(EXPORT_MARK) for data in samples.values())

    def _convert_all(
        self, files: Iterable[Member], skip: int
    ) -> Iterator[tuple[float, Rows, bytes]]:
        workers = torch.get_num_threads()
        pending: deque[Future[tuple[float, Rows, bytes]]] = deque()
        try:
            with ThreadPoolExecutor(workers, "import", torch.set_num_threads, (1,)) as pool:
                for count, puzzle in enumerate(self._puzzles(files)):
                    if count >= skip:
                        pending.append(pool.submit(self._convert, *puzzle))
                    if len(pending) > 8 * workers:
                        yield pending.popleft().result()
                yield from (future.result() for future in pending)
        finally:
            torch.set_num_threads(workers)

    def _puzzles(self, files: Iterable[Member]) -> Iterator[tuple[Member, Entry, int]]:
        """The task's files, each with its dataset's number. Keeps samples on the way."""
        sampled = set()
        strays: list[PurePath] = []
        for member in files:
            path = member.path
            is_npz = path.suffix == ".npz"
            entry = self._reader.entry(path if is_npz else path.with_suffix(".npz"))
            if entry is None:
                if (
                    is_npz
                    and not self._datasets
                    and path.parent.name not in self._reader.subfolders
                ) or (is_npz and not strays):
                    strays.append(path)
                if len(strays) > GLANCE:
                    break
                continue
            dataset = self._search.dataset_of(path)
            with _blaming(path):
                check_size(member.size)
                if (path.parent, path.suffix) not in sampled:
                    sampled.add((path.parent, path.suffix))
                    self._samples[dataset][path] = member.read()
            if is_npz:
                yield member, entry, self._datasets.setdefault(dataset, len(self._datasets))
        if not self._datasets:
            raise self._search.nothing_but(strays[0] if strays else None)

    def _convert(self, member: Member, entry: Entry, dataset: int) -> tuple[float, Rows, bytes]:
        with _blaming(member.path):
            data = member.read()
            check_size(len(data))
            puzzle = self._reader.decode(load_arrays(data, self._reader.keys))
        row = np.zeros(1, self._row_type)
        row["dataset"], row["configuration"] = dataset, puzzle.configuration if puzzle else -1
        if puzzle is None:
            return member.progress, row, b""
        images = puzzle.images.astype(np.uint8, order="C")
        row["split"], row["number"] = SPLITS.index(entry.split), entry.number
        row["answer"], row["rules"] = puzzle.answer.item(), puzzle.rules
        labels = [row[name].tolist() for name in ("answer", "rules")]
        row["digest"] = int(digest(images.tobytes(), labels), 16)
        frame = CODEC.encode(resize(torch.from_numpy(images), self._pixels).numpy())
        return member.progress, row, frame


def _check_room(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        reason = f"it needs about {needed / 1e9:.2f} GB more, and {free / 1e9:.2f} GB are free"
        raise OSError(errno.ENOSPC, reason)

"""Converting the user's files into a cache, once, on all cores."""

import errno
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ...errors import UserError
from ...identity import digest
from ...interfaces import SPLITS, PathLike, Task
from ...paths import exists
from ...progress import bar, say
from ..resize import resize
from .cache import ABOUT, CODEC, FORMAT, Cache, Rows, row_type
from .draft import Draft
from .locate import Search
from .npz import check_size, load_arrays
from .reader import Reader
from .scan import Found, Scan
from .sources import members, reading
from .stamps import stamp

TRIAL = 500  # puzzles from which the size of the whole cache is forecast


def absolute(path: PathLike) -> Path:
    """Without following links, whose own names may be what tells one dataset from another."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def open_cache(task: Task, data: PathLike, pixels: int) -> Cache:
    """The cache of a task's files under `data`, which are imported if need be."""
    given = absolute(data)
    if not data or not exists(given):
        raise UserError(f"--data {os.fspath(data)!r} does not exist.")
    search = Search(task.reader(), given)
    wanted = {
        "format": FORMAT,
        "task": task.name,
        "reader": search.reader.version,
        "pixels": pixels,
    }
    if exists(given / ABOUT):
        return _given_cache(given, wanted)
    source = search.source()
    root = absolute(os.environ.get("RPMBENCH_CACHE") or user_cache_path("rpmbench"))
    key = digest(
        wanted, stamp(source, root / ".stamps"), search.named(search.dataset_of(source / "*"))
    )
    folder = root / f"{task.name}-{pixels}px-{key}"
    if not folder.exists():
        say(f"Importing {source} into {folder}")
        with _writing(root), _locked(root / f".{folder.name}.lock"):
            if not folder.exists():  # unless another run made it while this one waited
                with Draft(folder, row_type(task.info)) as draft:
                    rows, exported = _fill(draft, source, search, pixels)
                    draft.finish(rows, {**wanted, "source": str(source), "exported": exported})
    return Cache(folder)


def _given_cache(folder: Path, wanted: dict[str, object]) -> Cache:
    cache = Cache(folder)
    for key, value in wanted.items():
        if cache.about[key] != value:
            raise UserError(
                f"{folder} is a cache with {key} {cache.about[key]}, not {value}. "
                f"Give --data its source instead, which was {cache.about['source']}."
            )
    return cache


def _fill(draft: Draft, source: Path, search: Search, pixels: int) -> tuple[Rows, bool]:
    """One pass over `source`. Gives the task's rows, and whether we exported their files."""
    if resumed := draft.count:
        say(f"Continuing after the {resumed:,} puzzles that are already in.")
    scan = Scan(search)
    convert = partial(_convert, search.reader, draft.row_type, pixels)
    with members(source) as files, bar("import") as progress:
        remaining = (found for count, found in enumerate(scan.puzzles(files)) if count >= resumed)
        for found, (row, frame) in _in_parallel(convert, remaining):
            draft.append(row, frame)
            done = found.member.progress
            if draft.count == resumed + TRIAL:
                _check_room(draft.folder, needed=draft.size * (1 - done) / done)
            progress.update(done, f"{draft.count:,} puzzles")
    dataset, exported = scan.verdict()
    rows = draft.rows()
    rows = rows[(rows["dataset"] == dataset) & (rows["configuration"] >= 0)]
    if not len(rows):
        raise search.nothing_but(None)
    names, counts = np.unique(rows[["split", "configuration", "number"]], return_counts=True)
    if counts.max() > 1:
        split, _, number = names[counts.argmax()]
        raise UserError(f"{source} holds {SPLITS[split]} puzzle {number} twice. Keep one copy.")
    return rows, exported


def _convert(
    reader: Reader, row_type: np.dtype[np.void], pixels: int, found: Found
) -> tuple[Rows, bytes]:
    with reading(found.member.path):
        data = found.member.read()
        check_size(len(data))
        puzzle = reader.decode(load_arrays(data, reader.keys))
    row = np.zeros(1, row_type)
    row["dataset"], row["configuration"] = found.dataset, puzzle.configuration if puzzle else -1
    if puzzle is None:
        return row, b""
    images = puzzle.images.astype(np.uint8, order="C")
    row["split"], row["number"] = SPLITS.index(found.entry.split), found.entry.number
    row["answer"], row["rules"] = puzzle.answer.item(), puzzle.rules
    row["digest"] = int(digest(images.tobytes(), row["answer"].tolist(), row["rules"].tolist()), 16)
    return row, CODEC.encode(resize(torch.from_numpy(images), pixels).numpy())


def _in_parallel[T](
    work: Callable[[Found], T], items: Iterable[Found]
) -> Iterator[tuple[Found, T]]:
    """In order, and only a little ahead. Threads suffice, as the heavy parts release the GIL."""
    workers = torch.get_num_threads()
    pending: deque[tuple[Found, Future[T]]] = deque()
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in items:
                pending.append((item, pool.submit(work, item)))
                if len(pending) > 8 * workers:
                    oldest, future = pending.popleft()
                    yield oldest, future.result()
            yield from ((item, future.result()) for item, future in pending)
    finally:
        torch.set_num_threads(workers)


def _check_room(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        reason = f"it needs about {needed / 1e9:.2f} GB more, and {free / 1e9:.2f} GB are free"
        raise OSError(errno.ENOSPC, reason)


def _locked(path: Path) -> AbstractContextManager[object]:
    lock = FileLock(path)
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        say("Another run is importing the same files. Waiting for it.")
        return lock.acquire()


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

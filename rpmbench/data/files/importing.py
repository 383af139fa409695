"""Converting the user's files into a cache, once, on all cores."""

import errno
import os
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ...api.plugin import SPLITS
from ...console import bar, say
from ...hashing import digest
from ..resize import resize
from .cache import CODEC, Rows
from .locate import Search
from .npz import check_size, load_arrays
from .reader import Reader
from .scan import Found, Scan
from .sources import members, reading
from .writer import CacheWriter

FORECAST_AFTER = 500  # puzzles from which the size of the whole cache is forecast


def import_files(
    writer: CacheWriter, source: Path, search: Search, pixels: int, about: Mapping[str, object]
) -> None:
    """Read `source` in one pass, and finish the cache."""
    if resumed := writer.count:
        say(f"Continuing after the {resumed:,} puzzles that are already in.")
    scan = Scan(search, source)
    convert = partial(_convert, search.reader, writer.row_type, pixels)
    with members(source) as files, bar("import") as progress:
        remaining = (found for count, found in enumerate(scan.puzzles(files)) if count >= resumed)
        for found, (row, frame) in _in_parallel(convert, remaining):
            writer.append(row, frame)
            done = found.member.progress
            if writer.count == resumed + FORECAST_AFTER:
                _check_room(writer.folder, needed=writer.size * (1 - done) / done)
            progress.update(done, f"{writer.count:,} puzzles")
    verdict = scan.verdict()
    rows = scan.select(writer.rows(), verdict.folders)
    found_out = {"source": str(source), "exported": verdict.exported, "notes": scan.notes}
    writer.finish(rows, {**about, **found_out})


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
    workers = threads = torch.get_num_threads()
    if "TORCHELASTIC_RUN_ID" in os.environ:  # each rank has one thread, but the others only wait
        workers = os.process_cpu_count() or threads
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
        torch.set_num_threads(threads)


def _check_room(folder: Path, needed: float) -> None:
    free = shutil.disk_usage(folder).free
    if needed > free:
        reason = f"it needs about {needed / 1e9:.2f} GB more, and {free / 1e9:.2f} GB are free"
        raise OSError(errno.ENOSPC, reason)

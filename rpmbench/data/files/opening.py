"""From the path that the user gave to a cache that can be trusted, imported if need be."""

import json
import os
import shutil
from collections import deque
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from ...api.plugin import SPLITS, Task
from ...console import say
from ...errors import UserError, listed
from ...filesystem import PathLike, exists, locked, os_errors, write_whole
from ...hashing import digest
from ...runtime import distributed
from .cache import ABOUT, FORMAT, Cache, row_type
from .importing import import_files
from .locate import Search
from .lookalikes import confirm
from .scan import Scan
from .sources import members
from .stamps import stamp
from .writer import CacheWriter

UNREVIEWED = (
    "An earlier rpmbench made this cache, and may have missed puzzles in inner folders. "
    "Give --data its source once, to have that checked."
)


def absolute(path: PathLike) -> Path:
    """Without following links, whose own names may be what tells one dataset from another."""
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def open_cache(task: Task, data: PathLike, pixels: int, together: bool = False) -> Cache:
    """The cache of a task's files. If all ranks call this `together`, one checks the files."""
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
        cache = _given_cache(given, wanted)
    else:
        cache = _cache_of_source(task, search, pixels, wanted, together)
    for note in cache.about.get("notes", [UNREVIEWED]):
        say(note)
    confirm(task, cache, given)
    return cache


def _given_cache(folder: Path, wanted: dict[str, object]) -> Cache:
    cache = Cache(folder)
    for key, value in wanted.items():
        if cache.about[key] != value:
            raise UserError(
                f"{folder} is a cache with {key} {cache.about[key]}, not {value}. "
                f"Give --data its source instead, which was {cache.about['source']}."
            )
    return cache


def _cache_of_source(
    task: Task, search: Search, pixels: int, wanted: dict[str, object], together: bool
) -> Cache:
    source, others = search.sources()
    if others:
        names = listed(os.path.relpath(path, search.given) for path in others)
        say(f"Using {source}, and not {names}.")
    root = absolute(os.environ.get("RPMBENCH_CACHE") or user_cache_path("rpmbench"))
    check = partial(stamp, source, root / ".stamps")
    content = distributed.on_rank_zero(check) if together else check()
    key = digest(wanted, content, search.named(search.dataset_of(source / "*")))
    folder = root / f"{task.name}-{pixels}px-{key}"
    if _is_reviewed(folder):
        return Cache(folder)
    waiting = "Another run is importing the same files. Waiting for it."
    advice = "Make room there, or set RPMBENCH_CACHE to another folder."
    with os_errors(f"Cannot write the cache in {root}", advice), ExitStack() as held:
        root.mkdir(parents=True, exist_ok=True)
        has_lock = held.enter_context(locked(root / f".{folder.name}.lock", waiting))
        if folder.exists() and not _is_reviewed(folder):
            cache = Cache(folder)
            if _review(cache, source, search):
                return cache
            shutil.rmtree(folder)
        if not folder.exists():  # unless another run made it while this one waited
            say(f"Importing {source} into {folder}")
            if not has_lock:
                say("That folder has no file locks, so an interrupted import would start afresh.")
            with CacheWriter(folder, row_type(task.info), has_lock) as writer:
                import_files(writer, source, search, pixels, wanted)
    return Cache(folder)


def _is_reviewed(folder: Path) -> bool:
    """Whether it is there, and every file of its source is accounted for."""
    with suppress(OSError, ValueError):
        return "notes" in json.loads((folder / ABOUT).read_bytes())
    return False


def _review(cache: Cache, source: Path, search: Search) -> bool:
    """Whether a cache from before inner folders were read has every puzzle. That is recorded."""
    say(f"Checking that {cache.folder} has every puzzle in {source}.")
    scan = Scan(search, source)
    with members(source) as files:
        deque(scan.puzzles(files), maxlen=0)
    if scan.verdict().files != sum(len(cache.rows(split)) for split in SPLITS):
        return False
    cache.about["notes"] = scan.notes
    with suppress(OSError):  # a read-only cache is checked each time
        write_whole(cache.folder / ABOUT, json.dumps(cache.about).encode())
    return True

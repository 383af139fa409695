"""Taking turns at slow work, where the file system allows it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ...console import say


@contextmanager
def locked(path: Path, waiting: str) -> Iterator[bool]:
    """Gives whether the lock is held: some mounts have none. It says `waiting` if it must wait."""
    lock = FileLock(path, fallback_to_soft=False)  # a soft one outlives its owner
    with ExitStack() as held:
        with suppress(OSError):
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                say(waiting)
                held.enter_context(lock.acquire(poll_interval=0.2))
        yield lock.is_locked

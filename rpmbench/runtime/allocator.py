"""Stopping glibc from handing each activation back to the kernel, only to fault it in again."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD, MMAP_THRESHOLD, MMAP_MAX = -1, -3, -4  # mallopt's names for them
KEEPING = {TRIM_THRESHOLD: 2**31 - 1, MMAP_MAX: 0}
# The settings cannot be read. These are where glibc's own end up, once a large block is freed.
USUAL = {TRIM_THRESHOLD: 2**26, MMAP_THRESHOLD: 2**25, MMAP_MAX: 65_536}


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Afterwards the memory goes back to the system."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    for setting in KEEPING.items():
        libc.mallopt(*setting)
    try:
        yield
    finally:
        for setting in USUAL.items():
            libc.mallopt(*setting)
        libc.malloc_trim(0)

"""Finishing the step in hand when asked to stop, so that a checkpoint can keep it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

USUAL: dict[signal.Signals, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


@contextmanager
def deferred_stop() -> Iterator[list[int]]:
    """Gives a list that fills on Ctrl-C or SIGTERM. The signal acts when the block is left.

    A second Ctrl-C acts at once. A second SIGTERM does not, as a process may be sent one both with
    its group and by its parent. Handlers of someone else's, such as a scheduler's, are left alone.
    """
    asked: list[int] = []
    in_main = threading.current_thread() is threading.main_thread()
    taken = [
        number for number, usual in USUAL.items() if in_main and signal.getsignal(number) is usual
    ]

    def restore() -> None:
        for number in taken:
            signal.signal(number, USUAL[number])

    def note(number: int, _: object) -> None:
        asked.append(number)
        if signal.SIGINT in taken:
            signal.signal(signal.SIGINT, USUAL[signal.SIGINT])

    for number in taken:
        signal.signal(number, note)
    try:
        yield asked
    finally:
        restore()
    if asked:
        signal.raise_signal(asked[0])
        # A container's first process survives that, but what was stopped must never go on.
        raise SystemExit(128 + asked[0])

"""Messages and progress bars, all on standard error."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

LOG_INTERVAL = 15  # seconds between lines, where there is no terminal to redraw


@cache
def _console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    _console().print(message, soft_wrap=True)


@contextmanager
def silenced(quiet: bool = True) -> Iterator[None]:
    usual, _console().quiet = _console().quiet, _console().quiet or quiet
    try:
        yield
    finally:
        _console().quiet = usual


class Bar:
    """How far a job has come, and how long it has left."""

    def __init__(self, title: str, display: Progress) -> None:
        self._title = title
        self._display = display
        self._row = display.add_task(title, total=1, status="")
        self._first: tuple[float, float] | None = None  # timing starts after any warming up
        self._next_line = time.monotonic() + LOG_INTERVAL / 5

    def update(self, done: float, note: str = "") -> None:
        """Report that the share `done` of the job is complete."""
        now = time.monotonic()
        began, done_then = self._first = self._first or (now, done)
        if done <= done_then:
            return
        left = timedelta(seconds=round((now - began) * (1 - done) / (done - done_then)))
        status = f"{left} left  {note}".rstrip()
        self._display.update(self._row, completed=done, status=status)
        if self._display.disable and now >= self._next_line:
            self._next_line = now + LOG_INTERVAL
            say(f"{self._title} {done:4.0%}  {status}")


@contextmanager
def bar(title: str) -> Iterator[Bar]:
    display = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=_console(),
        transient=True,
        refresh_per_second=2,
        disable=not (_console().is_terminal or _console().is_jupyter),
    )
    with display:
        yield Bar(title, display)

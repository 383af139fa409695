"""What makes a worker stop with its sweep, even if the sweep is killed."""

import os
import signal
import threading
import time
from multiprocessing.connection import Connection

GRACE = 60  # seconds for a worker to finish its step and write a checkpoint


def hold(lifeline: Connection) -> None:
    """In a worker: stop, as a run does on SIGTERM, once the other end is written to or closed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the sweep, which passes it on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_watch, args=(lifeline,), daemon=True).start()


def _watch(lifeline: Connection) -> None:
    lifeline.poll(None)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)

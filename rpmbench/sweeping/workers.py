"""Carrying out runs in other processes, so that one that crashes takes no other with it."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import Pipe
from traceback import format_exception

import loky
import torch

from ..console import say, silenced
from ..engine.generation import DRAWS, PUZZLES, generate_answers
from ..engine.run import execute
from ..engine.stored_run import StoredRun
from ..errors import UserError
from ..runtime import devices
from ..runtime.signals import deferred_stop
from ..store import Generation, Result, Store
from . import lifeline
from .expansion import SweepRun
from .grid import Execution


@dataclass(frozen=True)
class Outcome:
    run: SweepRun
    result: Result | None = None
    generation: Generation | None = None
    error: str | None = None


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, UserError) else "".join(format_exception(error))


@dataclass
class WorkerCall:
    run: SweepRun
    execution: Execution
    quiet: bool = False
    requeued: bool = False

    def __call__(self) -> Outcome:
        result = generation = None
        try:
            with silenced(self.quiet):
                store, device = Store(self.execution.store), devices.choose(self.execution.device)
                result = _execute(self.run, store, device)
                if self.run.generate:
                    trained = StoredRun.open(store, result, device)
                    generation = generate_answers(trained, self.run.verifier, DRAWS, PUZZLES, False)
        except (Exception, SystemExit) as error:
            if self.requeued:  # submitit is ending this job, which must leave no outcome
                raise
            return Outcome(self.run, result, error=describe(error))
        return Outcome(self.run, result, generation)

    def checkpoint(self) -> object:
        """What submitit queues when a job is pre-empted or runs out of time: the same again."""
        from submitit.helpers import DelayedSubmission

        self.requeued = True
        return DelayedSubmission(replace(self, requeued=False))


def _execute(run: SweepRun, store: Store, device: torch.device) -> Result:
    """Its parent was in an earlier wave, and so is only looked up."""
    init = _execute(run.parent, store, device) if run.parent else run.request.init
    return execute(replace(run.request, init=init), store, device)


def locally(runs: Sequence[SweepRun], execution: Execution) -> Iterator[Outcome]:
    """On Ctrl-C or SIGTERM, it ends once every run in hand has written its checkpoint."""
    waiting, shares = deque(runs), _shares(execution, min(execution.jobs, len(runs)))
    theirs, ours = Pipe(duplex=False)
    new_pool = partial(loky.ProcessPoolExecutor, 1, initializer=lifeline.hold, initargs=(theirs,))
    pools = [new_pool(env=share) for share in shares]
    idle = list(range(len(pools)))
    busy: dict[Future[Outcome], tuple[int, SweepRun]] = {}
    with deferred_stop() as stop, theirs, ours, ExitStack() as ending:
        ending.callback(lambda: [pool.shutdown(kill_workers=bool(busy)) for pool in pools])
        while (waiting or busy) and not stop:
            while waiting and idle:
                slot, run = idle.pop(), waiting.popleft()
                call = WorkerCall(run, execution, quiet=len(pools) > 1)
                busy[pools[slot].submit(call)] = slot, run
            for future in wait(busy, timeout=0.1, return_when=FIRST_COMPLETED).done:
                if stop:  # a worker that the same signal has ended is no failure
                    break
                slot, run = busy.pop(future)
                idle.append(slot)
                if isinstance(error := future.exception(), loky.BrokenProcessPool):
                    pools[slot] = new_pool(env=shares[slot])
                    yield Outcome(run, error="Its process died, perhaps for lack of memory.")
                else:
                    yield Outcome(run, error=describe(error)) if error else future.result()
        if stop:
            say("Stopping, once each run has written a checkpoint. The same command continues.")
            ours.send(None)
            wait(busy)


def _shares(execution: Execution, slots: int) -> list[dict[str, str]]:
    """The environment of each worker: its part of the cores, and its GPU."""
    if slots < 2:
        return [{}] * slots
    cores = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // slots))}
    count = torch.cuda.device_count() if execution.device == "cuda" else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
    return [
        cores | ({"CUDA_VISIBLE_DEVICES": gpus[at % count]} if gpus else {}) for at in range(slots)
    ]

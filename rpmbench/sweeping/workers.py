"""Carrying out orders in other processes, so that one that crashes takes no other with it."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from traceback import format_exception
from typing import Any

import loky
import torch

from ..commands.generate import generate
from ..commands.run import run
from ..errors import UserError
from ..progress import say, silenced
from ..result import Generation, Result
from ..training.signals import deferred_stop
from .grid import Venue
from .orders import Order

MOST_REQUEUES = 1_000
SLURM_MINUTES = 240  # unless `timeout_min` says otherwise; a job that needs more is requeued
COMMON_TO_EXECUTORS = {"name", "timeout_min", "mem_gb", "cpus_per_task", "gpus_per_node"}


@dataclass(frozen=True)
class Outcome:
    order: Order
    result: Result | None = None
    generation: Generation | None = None
    error: str | None = None


def describe(error: Exception) -> str:
    return str(error) if isinstance(error, UserError) else "".join(format_exception(error))


@dataclass(frozen=True)
class Errand:
    order: Order
    venue: Venue
    quiet: bool = False

    def __call__(self) -> Outcome:
        result, order, venue = None, self.order, self.venue
        try:
            with silenced(self.quiet):
                result = self._run(order)
                where: dict[str, Any] = {"device": venue.device, "store": venue.store}
                drawn = (
                    generate(result, verifier=order.verifier, **where) if order.generate else None
                )
        except Exception as error:
            return Outcome(order, result, error=describe(error))
        return Outcome(order, result, drawn)

    def _run(self, order: Order) -> Result:
        """Its parent was in an earlier wave, and so is only looked up."""
        venue, init = self.venue, {"init": self._run(order.parent)} if order.parent else {}
        where = {"device": venue.device, "precision": venue.precision, "store": venue.store}
        return run(**order.options, **init, **where)  # type: ignore[arg-type]

    def checkpoint(self) -> object:
        """What submitit queues when a job is pre-empted or runs out of time: the same again."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def locally(orders: Sequence[Order], venue: Venue) -> Iterator[Outcome]:
    waiting, shares = deque(orders), _shares(venue, min(venue.jobs, len(orders)))
    pools = [loky.ProcessPoolExecutor(1, env=share) for share in shares]
    idle = list(range(len(pools)))
    busy: dict[Future[Outcome], tuple[int, Order]] = {}
    with deferred_stop() as stop, ExitStack() as ending:
        ending.callback(lambda: [pool.shutdown(kill_workers=bool(busy)) for pool in pools])
        while (waiting or busy) and not stop:
            while waiting and idle:
                slot, order = idle.pop(), waiting.popleft()
                busy[pools[slot].submit(Errand(order, venue, quiet=len(pools) > 1))] = slot, order
            for future in wait(busy, timeout=1, return_when=FIRST_COMPLETED).done:
                slot, order = busy.pop(future)
                idle.append(slot)
                try:
                    yield future.result()
                except loky.BrokenProcessPool:
                    pools[slot] = loky.ProcessPoolExecutor(1, env=shares[slot])
                    yield Outcome(order, error="Its process died, perhaps for lack of memory.")


def _shares(venue: Venue, slots: int) -> list[dict[str, str]]:
    """The environment of each worker: its part of the cores, and its GPU."""
    if slots < 2:
        return [{}] * slots
    cores = {"OMP_NUM_THREADS": str(max(1, torch.get_num_threads() // slots))}
    count = torch.cuda.device_count() if venue.device in ("auto", "cuda") else 0
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",")[:count] if visible else list(map(str, range(count)))
    return [
        cores | ({"CUDA_VISIBLE_DEVICES": gpus[at % count]} if gpus else {}) for at in range(slots)
    ]


def on_slurm(orders: Sequence[Order], venue: Venue) -> Iterator[Outcome]:
    """As one job array, whose ends it waits for."""
    try:
        import submitit
    except ImportError:
        raise UserError('--slurm needs submitit. In a clone: pip install ".[slurm]"') from None
    given = {key: _number(value) for key, value in (venue.slurm or {}).items()}
    cluster, logs = given.pop("cluster", "slurm"), venue.store / ".slurm"
    if "time" in given:  # submitit would take it, and then fail to queue a job again
        raise UserError("Give Slurm the time in minutes, as timeout_min, in place of time.")
    if (
        cluster == "slurm"
        and venue.device != "cpu"
        and not any("gpu" in key or key == "gres" for key in given)
    ):
        given["gpus_per_node"] = 1
    if venue.jobs > 1:
        given.setdefault("array_parallelism", venue.jobs)
    options = {key if key in COMMON_TO_EXECUTORS else f"slurm_{key}": given[key] for key in given}
    try:
        limits: dict[str, Any] = {f"{cluster}_max_num_timeout": MOST_REQUEUES}
        executor = submitit.AutoExecutor(logs, cluster, **limits)
        executor.update_parameters(**{"name": "rpmbench", "timeout_min": SLURM_MINUTES, **options})
        jobs = executor.submit_array([Errand(order, venue) for order in orders])
    except (RuntimeError, ValueError, NameError, TypeError, AssertionError, OSError) as error:
        raise UserError(f"--slurm could not submit the jobs: {error}") from None
    say(f"Submitted {len(jobs):,} jobs with {given}. Their logs are in {logs}.")
    for order, job in zip(orders, jobs, strict=True):
        try:
            yield job.result()
        except (
            submitit.core.utils.UncompletedJobError,
            submitit.core.utils.FailedJobError,
        ) as error:
            yield Outcome(order, error=str(error))


def _number(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value

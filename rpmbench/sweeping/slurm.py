"""Carrying out runs as Slurm jobs, through submitit."""

import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from ..console import say
from ..errors import UserError
from .expansion import SweepRun
from .grid import Execution
from .workers import Outcome, WorkerCall

MOST_REQUEUES = 1_000
# What a job asks for, unless the user gives that option or one of those that stand in for it.
DEFAULTS = {
    "name": ("rpmbench", ["job_name"]),
    "timeout_min": (240, []),  # a job that needs more is requeued
    "cpus_per_task": (8, ["cpus_per_gpu"]),
    "mem_gb": (32, ["mem", "mem_per_cpu", "mem_per_gpu"]),
}
COMMON_TO_EXECUTORS = {"name", "timeout_min", "mem_gb", "cpus_per_task", "gpus_per_node"}
GPU_COUNTS = ("gpus_per_node", "gpus_per_task", "num_gpus")

Whole = Annotated[int, Field(ge=0)]
Lines = Annotated[list[str], BeforeValidator(lambda text: [text] if type(text) is str else text)]
# The options that are not text.
TYPES: dict[str, Any] = {
    **dict.fromkeys((*GPU_COUNTS, "cpus_per_task", "cpus_per_gpu", "nodes"), Whole),
    **dict.fromkeys(("tasks_per_node", "ntasks_per_node", "array_parallelism"), Whole),
    **dict.fromkeys(("timeout_min", "signal_delay_s"), Whole),
    **dict.fromkeys(("use_srun", "stderr_to_stdout"), bool),
    **dict.fromkeys(("setup", "teardown", "srun_args"), Lines),
    "mem_gb": Annotated[float, Field(ge=0, allow_inf_nan=False)],
    "exclusive": Annotated[bool | str, Field(union_mode="left_to_right")],
}


def settled(execution: Execution) -> Execution:
    """With all that its jobs ask for. A job that asks for a GPU must use it, or fail."""
    asked = {key: _typed(key, value) for key, value in (execution.slurm or {}).items()}
    if "time" in asked:  # submitit would take it, and then fail to queue a job again
        raise UserError("Give Slurm the time in minutes, as timeout_min, in place of time.")
    _check_line("--store", str(execution.store))
    for key, (default, others) in DEFAULTS.items():
        if asked.keys().isdisjoint([key, *others]):
            asked[key] = default
    if execution.jobs > 1:
        asked.setdefault("array_parallelism", execution.jobs)

    device, counts = execution.device, _gpu_counts(asked)
    on_a_cluster = asked.get("cluster", "slurm") == "slurm"
    if not counts and (device == "cuda" or (device == "auto" and on_a_cluster)):
        counts = [asked.setdefault("gpus_per_node", 1)]
    if device == "auto" and counts:
        device = "cuda" if any(counts) else "cpu"
    return execution.model_copy(update={"slurm": asked, "device": device})


def _typed(key: str, value: Any) -> Any:
    if key not in TYPES and type(value) is int:
        value = str(value)
    try:
        typed = TypeAdapter(TYPES.get(key, str)).validate_python(value)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].replace("Input should", "it should")
        raise UserError(f"The Slurm option {key} cannot be {value!r}: {reason}.") from None
    if isinstance(typed, str):
        _check_line(f"The Slurm option {key}", typed)
    return None if typed is False and key == "exclusive" else typed


def _check_line(what: str, text: str) -> None:
    """What followed a line break would be run as a command of the job's script."""
    if re.search(r"[\x00-\x1f]", text):
        raise UserError(f"{what} cannot hold a newline or other control character: {text!r}.")


def _gpu_counts(asked: dict[str, Any]) -> list[int]:
    """One for each way in which the options name a number of GPUs."""
    resources = (text.strip().split(":") for text in asked.get("gres", "").split(","))
    in_gres = [
        int(parts[-1]) if parts[-1].isdecimal() else 1
        for parts in resources
        if parts[0] in ("gpu", "shard", "mps")
    ]
    return [*in_gres, *(asked[key] for key in GPU_COUNTS if key in asked)]


def on_slurm(runs: Sequence[SweepRun], execution: Execution) -> Iterator[Outcome]:
    """As one job array, whose ends it waits for. The `execution` is one that is `settled`."""
    try:
        import submitit
        from submitit.core.utils import FailedJobError, UncompletedJobError
    except ImportError:
        raise UserError('--slurm needs submitit. In a clone: pip install ".[slurm]"') from None
    asked = dict(execution.slurm or {})
    cluster, logs = asked.pop("cluster", "slurm"), execution.store / ".slurm"
    options = {key if key in COMMON_TO_EXECUTORS else f"slurm_{key}": asked[key] for key in asked}
    try:
        limits: dict[str, Any] = {f"{cluster}_max_num_timeout": MOST_REQUEUES}
        executor = submitit.AutoExecutor(logs, cluster, **limits)
        executor.update_parameters(**options)
        jobs = executor.submit_array([WorkerCall(run, execution) for run in runs])
    except (RuntimeError, ValueError, NameError, TypeError, AssertionError, OSError) as error:
        raise UserError(f"--slurm could not submit the jobs: {error}") from None
    say(
        f"Submitted {len(jobs):,} jobs from {jobs[0].job_id} on, with {asked} and --device "
        f"{execution.device}. They go on if this command is stopped. Their logs are in {logs}."
    )
    for run, job in zip(runs, jobs, strict=True):
        try:
            yield job.result()
        except (FailedJobError, UncompletedJobError) as error:
            yield Outcome(run, error=str(error))

"""A sweep takes values as they were meant, and its jobs ask for what they need."""

import shlex

import pytest
import submitit
import torch
from click.testing import CliRunner

import rpmbench
from rpmbench import UserError
from rpmbench.cli import main
from rpmbench.runtime import devices
from rpmbench.sweeping import workers

ONE_RUN = {"solver": "blind", "task": "raven-lr"}


def dry_run(options, store):
    words = f"sweep --solver blind --task raven-lr --dry-run --store {store} {options}"
    return CliRunner().invoke(main, shlex.split(words), catch_exceptions=False)


@pytest.mark.parametrize(
    "options",
    [
        "--steps 3,000",
        "--steps 2,500",
        "--steps '1,000, 2,000'",
        "--seed 1,000",
        "--set task.train=1,200,000",
        "--set train.lr=0,001",
        "--set solver.channels=1,024",
    ],
)
def test_a_number_with_a_comma_is_refused(options, store):
    assert "a comma parts two values" in dry_run(options, store).stderr


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ("--steps 100,200", "100 | 200"),
        ("--steps '2, 500'", "2 | 500"),
        ("--steps 0,500", "0 | 500"),
        ("--set solver.width=8,128", "8 | 128"),
        ("--set train.lr=0.1,0.01", "0.1 | 0.01"),
    ],
)
def test_a_list_of_numbers_is_read_and_announced(options, values, store):
    outcome = dry_run(options, store)
    assert len(outcome.stdout.splitlines()) == 2
    assert f"takes 2 values: {values}" in outcome.stderr


def test_a_vast_range_is_refused_without_being_listed():
    with pytest.raises(UserError, match="the limit"):
        rpmbench.sweep(**ONE_RUN, seed=range(10**12))


class SubmittedError(Exception):
    pass


@pytest.fixture
def submit(store, monkeypatch):
    """Gives the #SBATCH flags of a sweep's script, and the device that its job is told to use."""

    def stop(executor, submissions):
        raise SubmittedError(executor._make_submission_file_text("job", "id"), submissions[0])

    monkeypatch.setattr(submitit.SlurmExecutor, "affinity", classmethod(lambda _: 2))
    monkeypatch.setattr(submitit.SlurmExecutor, "_internal_process_submissions", stop)

    def of(slurm, **options):
        with pytest.raises(SubmittedError) as caught:
            rpmbench.sweep(**ONE_RUN, slurm=slurm, store=store, **options)
        script, job = caught.value.args
        flags = {line.split()[1] for line in script.splitlines() if line.startswith("#SBATCH")}
        return flags, job.function.execution.device

    return of


def test_text_for_slurm_stays_text(submit):
    flags, _ = submit({"account": "007", "name": "1", "qos": 5, "nodes": "1", "exclusive": "false"})
    assert {"--account=007", "--job-name=1", "--qos=5", "--nodes=1"} <= flags
    assert not any("exclusive" in flag for flag in flags)


@pytest.mark.parametrize(
    ("slurm", "message"),
    [
        ({"comment": "a\ntouch b"}, "cannot hold a newline"),
        ({"account": 1.10}, "should be a valid string"),
        ({"timeout_min": "1,440"}, "should be a valid integer"),
    ],
)
def test_a_bad_slurm_option_is_refused_even_in_a_dry_run(slurm, message, store):
    with pytest.raises(UserError, match=message):
        rpmbench.sweep(**ONE_RUN, slurm=slurm, store=store, dry_run=True)


@pytest.mark.parametrize(
    ("slurm", "device", "gpus", "used"),
    [
        ({}, "auto", {"--gpus-per-node=1"}, "cuda"),
        ({"gres": "gpu:a100:2"}, "auto", set(), "cuda"),
        ({"gres": "tmp:9G", "mem_per_gpu": "9G"}, "auto", {"--gpus-per-node=1"}, "cuda"),
        ({"gpus_per_node": "0"}, "auto", {"--gpus-per-node=0"}, "cpu"),
        ({}, "cpu", set(), "cpu"),
    ],
)
def test_a_job_that_asks_for_a_gpu_must_use_it(submit, slurm, device, gpus, used):
    flags, told = submit(slurm, device=device)
    assert ({flag for flag in flags if flag.startswith("--gpus")}, told) == (gpus, used)


def test_a_job_asks_for_cores_and_memory_unless_the_user_does(submit):
    assert {"--cpus-per-task=8", "--mem=32GB"} <= submit({})[0]
    flags, _ = submit({"cpus_per_task": "2", "mem_per_cpu": "3G"})
    sizes = {flag for flag in flags if flag.startswith(("--cpus", "--mem"))}
    assert sizes == {"--cpus-per-task=2", "--mem-per-cpu=3G"}


def test_local_workers_must_use_the_gpu_that_the_sweep_found(store, monkeypatch):
    told = []
    monkeypatch.setattr(devices, "choose", lambda _: torch.device("cuda"))
    monkeypatch.setattr(devices, "precision", lambda *_: "fp32")
    monkeypatch.setattr(
        workers, "locally", lambda _, execution: told.append(execution.device) or []
    )
    rpmbench.sweep(**ONE_RUN, store=store)
    assert told == ["cuda"]

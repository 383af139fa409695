"""However a sweep or one of its runs ends, no step is lost and no worker is left."""

import json
import multiprocessing
import os
import signal
import time

import pytest
from click.testing import CliRunner
from filelock import FileLock

import rpmbench
from rpmbench.cli import main
from rpmbench.engine.plan import RunRequest
from rpmbench.runtime.signals import deferred_stop
from rpmbench.sweeping import workers
from rpmbench.sweeping.expansion import SweepRun
from rpmbench.sweeping.grid import Execution
from tests.processes import exit_codes, start
from tests.toys import TINY

SOLVERS = """
import sys
from torch import nn

class Net(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

    def forward(self, panels):
        return super().forward(panels[:, 8:, 0, :1])[..., 0]

class Early(Net):
    def __init__(self):
        sys.exit()

class Late(Net):
    def forward(self, panels):
        sys.exit()
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "nets.py").write_text(SOLVERS)
    return tmp_path / "nets.py"


def test_a_solver_that_exits_is_a_failure_like_any_other(file, store, monkeypatch):
    def in_this_process(runs, execution):
        return (workers.WorkerCall(run, execution)() for run in runs)

    monkeypatch.setattr(workers, "locally", in_this_process)
    solvers = [f"{file}:{name}" for name in ("Early", "Late", "Net")]
    done = rpmbench.sweep(solver=solvers, task="raven-lr", steps=1, set=TINY, store=store)
    assert ["sys.exit()" in cause for cause in done.failures.values()] == [True, True]
    assert [result.solver for result in done.results] == ["nets.py:Net"]
    assert sorted(entry.state for entry in rpmbench.runs(store=store)) == ["failed", "finished"]


def test_a_single_run_that_exits_is_no_success(file):
    outcome = CliRunner().invoke(main, ["run", "--solver", f"{file}:Early", "--task", "raven"])
    assert (outcome.exit_code, "sys.exit()" in outcome.stderr) == (1, True)


def test_a_job_that_slurm_queues_again_leaves_no_outcome(monkeypatch):
    call = workers.WorkerCall(SweepRun(RunRequest("blind", "choice", "raven")), Execution())

    def preempted(*_):
        call.checkpoint()
        raise SystemExit(-1)

    monkeypatch.setattr(workers, "execute", preempted)
    with pytest.raises(SystemExit):
        call()


def terminated_twice(checkpoint):
    with deferred_stop():
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        checkpoint.touch()


def test_a_worker_that_is_sent_sigterm_with_its_sweep_still_finishes_its_step(tmp_path):
    assert exit_codes(start(terminated_twice, tmp_path / "checkpoint")) == [-signal.SIGTERM]
    assert (tmp_path / "checkpoint").exists()


def endless_sweep(solver, store):
    os.setsid()
    os.environ["PYTHONWARNINGS"] = "ignore"  # a killed sweep's semaphores are reported
    signal.signal(signal.SIGINT, signal.default_int_handler)
    multiprocessing.current_process().daemon = False  # or it could have no children
    rpmbench.sweep(solver=solver, task="raven-lr", steps=10**6, set=TINY, store=store, device="cpu")


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL)],
    ids=["ctrl-c", "sigterm", "kill -9"],
)
def test_a_stopped_sweep_leaves_a_checkpoint_and_no_worker(file, store, send, number):
    sweep = start(endless_sweep, f"{file}:Net", store)
    while not (logs := [log for log in store.glob(".*/*/metrics.jsonl") if log.read_text()]):
        assert sweep.is_alive()
        time.sleep(0.05)
    folder = logs[0].parent
    try:
        send(sweep.pid, number)
        with FileLock(folder / "lock", timeout=30):  # which the worker holds while it lives
            logged = json.loads(logs[0].read_text().splitlines()[-1])["step"]
            assert max(int(path.name[:12]) for path in folder.glob("*.pt")) >= logged
        assert exit_codes(sweep) == [1 if number == signal.SIGINT else -number]
    except BaseException:
        os.killpg(sweep.pid, signal.SIGKILL)
        raise

"""Processes that are killed, that race, and that work together."""

import errno
import os
import random
import signal
import sys
import time
from pathlib import Path

import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.store import Store
from rpmbench.training import GradientStage, checkpoints, loop
from tests.processes import exit_codes, start
from tests.rpmbench.commands.test_run import run, tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals and a fork server")

OBJECTIVES = ["choice", "brando", "world", "diego"]
SMALL = {"solver.pixels": 20, "solver.noise": 0.5, "train.warmup": 2, "train.refine_from": 0.5}


def small_run(store, objective="choice", solver="dio", **options):
    changes = {**(SMALL if solver == "dio" else {}), **options.pop("set", {})}
    return run(store, solver, objective, steps=8, set=changes, device="cpu", **options)


def before_call(owner, name, calls, action):
    """Do `action` when a function has been called `calls` times."""
    usual, count = getattr(owner, name), iter(range(calls))

    def counted(*arguments, **options):
        if next(count, None) is None:
            action()
        return usual(*arguments, **options)

    setattr(owner, name, counted)


def run_until_killed(store, objective, solver, place=None, calls=0, number=signal.SIGKILL):
    checkpoints.INTERVAL, loop.VALIDATION_GAP = (0 if number == signal.SIGKILL else 1e9), 3
    places = {
        "step": (loop.Loop, "_step"),
        "checkpoint": (os, "fsync"),
        "writing": (sys.modules["xarray"].Dataset, "to_zarr"),
        "renaming": (Path, "rename"),
    }
    signal.signal(signal.SIGINT, signal.default_int_handler)  # `make test &` inherits it ignored
    if place:
        before_call(*places[place], calls, lambda: os.kill(os.getpid(), number))
    small_run(store, objective, solver)


def contents(store):
    (result,) = Store(store).summaries()
    opened = tree(store, result)
    return {name: opened[name].dataset.drop_vars("seconds", errors="ignore") for name in opened}


def assert_equal_runs(store, other):
    ours, theirs = contents(store), contents(other)
    assert [name for name in theirs if not ours[name].equals(theirs[name])] == []


@pytest.mark.parametrize(
    ("solver", "objective"), [*(("dio", name) for name in OBJECTIVES), ("svae-cmrb", "choice")]
)
def test_a_run_that_is_killed_again_and_again_ends_bit_for_bit_the_same(
    tmp_path, solver, objective
):
    whole, killed, rng = tmp_path / "whole", tmp_path / "killed", random.Random(objective)
    uninterrupted = start(run_until_killed, whole, objective, solver)
    written = rng.randint(1, 3)  # the first fsync is the status file's
    deaths = [
        ("checkpoint", 1 + written),
        ("step", 4 - written),  # at the boundary between the stages
        ("step", rng.randint(1, 3)),
        rng.choice([("writing", rng.randint(1, 3)), ("renaming", 0)]),
    ]
    for death in deaths:
        assert exit_codes(start(run_until_killed, killed, objective, solver, *death)) == [
            -signal.SIGKILL
        ]
        assert [entry.state for entry in rpmbench.runs(store=killed)] == ["interrupted"]
    assert exit_codes(start(run_until_killed, killed, objective, solver), uninterrupted) == [0, 0]
    assert_equal_runs(killed, whole)
    assert not (killed / ".unfinished").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_polite_signal_loses_no_step(store, number):
    assert exit_codes(start(run_until_killed, store, "choice", "dio", "step", 4, number)) != [0]
    assert [file.name[:12] for file in store.glob(".unfinished/*/*.pt")] == [f"{5:012}"]


def first_process_of_a_container(store):
    signal.raise_signal = lambda number: None  # the kernel drops what process 1 has no handler for
    run_until_killed(store, "choice", "dio", "step", 4, signal.SIGTERM)


def test_a_stopped_run_is_not_published_even_if_it_survives_the_signal(store):
    assert exit_codes(start(first_process_of_a_container, store)) == [128 + signal.SIGTERM]
    assert [entry.state for entry in rpmbench.runs(store=store)] == ["interrupted"]


def writer(store, seed, trainings, locks):
    import fcntl

    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    fcntl.flock = {"work": fcntl.flock, "do nothing": lambda *_: None, "fail": unsupported}[locks]
    checkpoints.INTERVAL = 0
    before_call(
        loop.Loop, "train", 0, lambda: [(trainings / str(os.getpid())).touch(), time.sleep(1)]
    )
    small_run(store, seed=seed)


def test_eight_writers_lose_nothing_while_the_table_is_read(store, tmp_path, capsys):
    store.mkdir()
    writers = [start(writer, store, seed, tmp_path, "work") for seed in range(8)]
    while any(process.is_alive() for process in writers):
        assert len(rpmbench.table(store=store)) <= 1
        assert {entry.state for entry in rpmbench.runs(store=store)} <= {"running", "finished"}
        time.sleep(0.05)
    assert exit_codes(*writers) == [0] * 8
    assert [row.seeds for row in rpmbench.table(store=store)] == [8]
    assert not capsys.readouterr().err


@pytest.mark.parametrize(("locks", "trained"), [("work", 1), ("do nothing", 2), ("fail", 2)])
def test_the_same_run_started_twice_leaves_one_whole_result(store, tmp_path, locks, trained):
    (trainings := tmp_path / "trainings").mkdir()
    assert exit_codes(*(start(writer, store, 0, trainings, locks) for _ in range(2))) == [0, 0]
    assert len(list(trainings.iterdir())) == trained
    (entry,) = rpmbench.runs(store=store)
    assert rpmbench.runs(entry.id, store=store)[0].state == "finished"


def rank_of_two(rank, folder, objectives):
    torch.distributed.init_process_group(
        "gloo", (folder / "meeting").as_uri(), rank=rank, world_size=2
    )
    step = GradientStage.step

    def step_and_compare(stage, batch, index):
        values, trainable = step(stage, batch, index), stage._trainable
        state = [
            *trainable.state_dict().values(),
            *(buffer.nan_to_num() for buffer in trainable.buffers()),
        ]
        own = torch.cat([tensor.flatten().double() for tensor in state])
        torch.distributed.all_gather(both := [own.clone(), own.clone()], own)
        assert torch.equal(*both), f"the ranks differ after step {index} of {stage.name}"
        return values

    GradientStage.step = step_and_compare
    for objective in objectives:
        small_run(folder / "results", objective, set={"train.micro_batch": 2, "task.test": 15})
    with pytest.raises(UserError, match=r"train\.micro_batch=4"):
        small_run(folder / "refused")
    small_run(folder / "halves", solver="wren", set={"train.micro_batch": 4}, precision="fp32")
    torch.distributed.destroy_process_group()


def test_two_ranks_stay_identical_and_score_each_puzzle_once(store, tmp_path, monkeypatch):
    objectives = [*OBJECTIVES, "brando+world"]
    assert exit_codes(*(start(rank_of_two, rank, tmp_path, objectives) for rank in (0, 1))) == [
        0,
        0,
    ]
    results = Store(store).summaries()
    assert sorted(result.objective for result in results) == sorted(objectives)
    for result in results:
        assert tree(store, result)["test"].number.values.tolist() == list(range(15))
        assert result.environment["processes"] == "2"

    small_run(tmp_path / "alone", solver="wren", set={"train.micro_batch": 4}, precision="fp32")
    shared, alone = (
        contents(tmp_path / name)["curves"].loss_choice for name in ("halves", "alone")
    )
    assert shared.values == pytest.approx(alone.values, rel=1e-3)

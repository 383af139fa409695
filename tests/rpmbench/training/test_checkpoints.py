import errno
import pickle
from pathlib import Path

import pytest

from rpmbench import UserError
from rpmbench.training import GradientStage
from rpmbench.training.checkpoints import Checkpoints
from tests.rpmbench.commands.test_run import run, tree

pytestmark = pytest.mark.usefixtures("toys")


@pytest.fixture(autouse=True)
def _save_and_validate_often(monkeypatch):
    monkeypatch.setattr("rpmbench.training.checkpoints.INTERVAL", 0)
    monkeypatch.setattr("rpmbench.training.loop.VALIDATION_GAP", 3)


def noisy_run(store, **options):
    """With two stages, both optimisers, random numbers, and more than one epoch."""
    changes = {
        "solver.noise": 0.5,
        "solver.pixels": 20,
        "train.warmup": 2,
        "train.refine_from": 0.7,
    }
    return run(store, objective="diego+shrink", steps=10, set=changes, device="cpu", **options)


def interrupt(store, after):
    taken, step = iter(range(after)), GradientStage.step

    def step_or_stop(*arguments):
        if next(taken, None) is None:
            raise KeyboardInterrupt
        return step(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GradientStage, "step", step_or_stop)
        with pytest.raises(KeyboardInterrupt):
            noisy_run(store)
    return sorted(store.glob(".unfinished/*/*.pt"))


def outcome(store):
    opened = tree(store, noisy_run(store))
    return {name: opened[name].dataset.drop_vars("seconds", errors="ignore") for name in opened}


def assert_as_if_uninterrupted(store):
    resumed, whole = outcome(store), outcome(store.with_name("whole"))
    assert [name for name in whole if not resumed[name].equals(whole[name])] == []
    assert not (store / ".unfinished").exists()


@pytest.mark.parametrize("after", [2, 7, 8])
def test_a_resumed_run_equals_an_uninterrupted_one(store, capsys, after):
    assert len(interrupt(store, after)) == 2
    assert_as_if_uninterrupted(store)
    assert f"Continuing from step {after} of 10." in capsys.readouterr().err


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:200_000] + bytes([data[200_000] ^ 1]) + data[200_001:],
    ],
    ids=["truncated", "one bit"],
)
def test_a_damaged_checkpoint_is_reported_and_the_one_before_is_used(store, capsys, damage):
    _, newest = interrupt(store, 5)
    newest.write_bytes(damage(newest.read_bytes()))
    assert_as_if_uninterrupted(store)
    said = capsys.readouterr().err
    assert f"{newest} is damaged" in said
    assert "Continuing from step 4" in said


def test_an_interrupted_run_is_not_continued_by_edited_code(store, capsys, monkeypatch):
    interrupt(store, 2)
    monkeypatch.setattr("rpmbench.engine.experiment.Experiment.code", lambda self: "edited")
    noisy_run(store)
    said = capsys.readouterr().err
    assert "the code has changed" in said
    assert "Continuing" not in said


def test_a_run_that_diverges_leaves_no_checkpoint(store):
    with pytest.raises(UserError, match="NaN"):
        run(store, "linear", "choice", set={"solver.poison": True}, steps=5)
    assert not list(store.rglob("*.pt"))


def test_another_runs_checkpoint_is_never_continued(tmp_path):
    Checkpoints(tmp_path / "one").save(1, {"step": 1})
    assert Checkpoints((tmp_path / "one").rename(tmp_path / "other")).latest() is None


def test_a_checkpoint_holds_no_objects_that_could_run_code(tmp_path):
    Checkpoints(tmp_path).save(1, {"anything": Path("but tensors")})
    with pytest.raises(pickle.UnpicklingError):
        Checkpoints(tmp_path).latest()


def test_a_full_disk_is_named_and_spares_the_last_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    checkpoints = Checkpoints(tmp_path)
    checkpoints.save(1, {"step": 1})
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(UserError, match="No space left"):
        checkpoints.save(2, {"step": 2})
    assert checkpoints.latest() == {"step": 1}
    assert len(list(tmp_path.iterdir())) == 1

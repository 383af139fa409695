import json
import shutil
from pathlib import Path

import pytest

import rpmbench
from rpmbench import UserError
from rpmbench.discovery.registry import registry

from .test_run import run

pytestmark = pytest.mark.usefixtures("toys")


def states(store):
    return sorted(entry.state for entry in rpmbench.runs(store=store))


def test_a_running_job_can_be_followed_and_cannot_be_removed(store, monkeypatch):
    seen = []

    def logger(run, store, point):
        (entry,) = rpmbench.runs(run, store=store)
        last = Path(entry.details["metrics"]).read_text().splitlines()[-1]
        with pytest.raises(UserError, match="still running"):
            rpmbench.runs(run, remove=True, store=store)
        seen.append(
            (entry.state, entry.details["step"], json.loads(last) == point, "val_accuracy" in point)
        )

    monkeypatch.setitem(registry().loggers, "test", logger)
    run(store, "linear", "choice", steps=30)
    assert seen == [("running", 25, True, False), ("running", 30, True, True)]


def test_a_logger_that_fails_costs_no_run(store, monkeypatch, capsys):
    monkeypatch.setitem(registry().loggers, "mine", lambda **_: 1 / 0)
    run(store, "linear", "choice", steps=30)
    assert capsys.readouterr().err.count("The logger mine failed") == 1


def test_runs_are_listed_by_state_and_removed_with_what_was_made_from_them(store):
    kept, removed = (run(store, "linear", "choice", seed=seed) for seed in (0, 1))
    evaluation = rpmbench.eval(removed, task="raven-lr", store=store)
    with pytest.raises(UserError):
        run(store, "linear", "choice", set={"solver.poison": True})
    assert states(store) == ["failed", "finished", "finished", "finished"]
    assert "choice loss became NaN" in repr(rpmbench.runs(store=store))

    assert [entry.id for entry in rpmbench.runs(removed.id, remove=True, store=store)] == [
        evaluation.id,
        removed.id,
    ]
    (failed,) = (entry for entry in rpmbench.runs(store=store) if entry.state == "failed")
    rpmbench.runs(failed.id, remove=True, store=store)
    assert sorted(path.name for path in store.iterdir()) == [kept.id, "zarr.json"]


def flip_a_bit(file):
    data = file.read_bytes()
    file.write_bytes(data[:-6] + bytes([data[-6] ^ 1]) + data[-5:])


@pytest.mark.parametrize(
    "damage", [Path.unlink, flip_a_bit, lambda file: shutil.rmtree(file.parents[1])]
)
def test_a_run_with_a_bad_chunk_is_named_and_left_out(store, capsys, damage):
    whole, broken = (run(store, "linear", "choice", seed=seed) for seed in (0, 1))
    damage(store / broken.id / "test/correct/c/0")
    assert rpmbench.load_results(store, puzzles=True).run.values.tolist() == [whole.id]
    assert f"{broken.id} is damaged" in capsys.readouterr().err
    assert rpmbench.runs(broken.id, store=store)[0].state == "damaged"
    with pytest.raises(UserError, match="damaged"):
        rpmbench.compare(whole, broken, store=store)
    rpmbench.runs(broken.id, remove=True, store=store)
    assert states(store) == ["finished"]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"")])
def test_a_run_with_a_lost_chunk_is_in_no_table_and_is_not_taken_for_finished(
    store, capsys, damage
):
    damage(store / run(store, "linear", "choice").id / "val/scores/c/0/0")
    assert not rpmbench.table(store=store)
    assert "is damaged" in capsys.readouterr().err
    with pytest.raises(UserError, match="--remove"):
        run(store, "linear", "choice")


@pytest.mark.parametrize("file", ["paper.pdf", "zarr.json"])
def test_the_users_own_folders_are_never_removed(store, file):
    (store / "figures").mkdir(parents=True)
    (store / "figures" / file).touch()
    with pytest.raises(UserError):
        rpmbench.runs("figures", remove=True, store=store)
    assert (store / "figures" / file).exists()


def test_stores_merge_by_copying_their_run_folders(store, tmp_path):
    run(store, "linear", "choice")
    other = run(tmp_path / "other", "linear", "choice", seed=1)
    shutil.copytree(tmp_path / "other" / other.id, store / other.id)
    assert [row.seeds for row in rpmbench.table(store=store)] == [2]

import shutil

import numpy as np
import pytest

import rpmbench
from rpmbench import UserError

from .test_run import run, tree


@pytest.fixture
def trained(store):
    """It has seen the first 24 training puzzles of i-raven-lr."""
    return run(store, steps=3)


def files_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_stored_weights_give_the_stored_scores_and_the_run_is_untouched(store, trained):
    before = files_of(store / trained.id)
    again = rpmbench.eval(trained.id[:4], store=store)
    assert np.array_equal(tree(store, again)["test"].scores, tree(store, trained)["test"].scores)
    assert (again.run, again.is_evaluation) == (trained.id, True)
    assert files_of(store / trained.id) == before
    assert rpmbench.eval(trained, store=store) == again


def test_puzzles_that_it_trained_on_are_left_out_even_as_files(store, trained, exported):
    files = exported("i-raven-lr", 50)
    unseen = rpmbench.eval(trained, data=files, split="all", store=store)
    assert (unseen.n, unseen.left_out, unseen.data) == (26, 24, "files")
    asked = rpmbench.eval(trained, data=files, split="train", store=store)
    assert (asked.n, asked.left_out) == (30, 0)


def test_a_test_split_that_was_trained_on_gives_no_result(store, trained, exported, tmp_path):
    (leaked := tmp_path / "leaked").mkdir()
    shutil.copy(next(exported("i-raven-lr").glob("*/*_0_train.npz")), leaked / "RAVEN_8_test.npz")
    with pytest.raises(UserError, match="trained on all 1 of these"):
        rpmbench.eval(trained, data=leaked, store=store)


def test_another_task_of_the_family_is_a_transfer_row(store, trained):
    result = rpmbench.eval(trained, task="raven-ud", set={"task.test": 5}, store=store)
    assert (result.task, result.train_task, result.n) == ("raven-ud", "i-raven-lr", 5)
    tasks = [row.task for row in rpmbench.table(store=store)]
    assert tasks == ["i-raven-lr", "i-raven-lr → raven-ud"]


def test_a_run_on_files_is_scored_on_those_files(store, exported):
    result = rpmbench.eval(run(store, data=exported("i-raven-lr")), split="val", store=store)
    assert (result.data, result.n) == ("files", 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "pgm-neutral"}, "raven family only"),
        ({"split": "tset"}, "Did you mean 'test'"),
        ({"set": {"solver.width": 2}}, "Unknown setting"),
    ],
)
def test_mistakes_are_refused(store, trained, options, message):
    with pytest.raises(UserError, match=message):
        rpmbench.eval(trained, store=store, **options)


@pytest.mark.parametrize("array", ["weights", "trained_on"])
def test_a_missing_chunk_is_never_read_as_zeros(store, trained, array):
    next((store / trained.id / "model" / array / "c").iterdir()).unlink()
    with pytest.raises(UserError, match=f"{trained.id} is damaged"):
        rpmbench.eval(trained, store=store)


def test_a_row_tells_the_scored_datas_settings_from_the_trainings(store):
    trained = run(store, task="pgm-neutral", set={"task.options": "balanced"})
    rpmbench.eval(trained, set={"task.options": "official"}, store=store)
    _, before, after = rpmbench.table(store=store)[1].notes
    assert before.startswith("trained with task.options=balanced")
    assert after == "scored with task.test=16 task.train=24 task.val=8"


def test_training_on_exported_files_stays_marked(store, exported):
    rpmbench.eval(run(store, data=exported("i-raven-lr")), task="raven-lr", store=store)
    assert all("exported" in row.notes[-1] for row in rpmbench.table(store=store))


def test_how_a_path_is_spelt_changes_nothing(store, exported, monkeypatch):
    files = exported("i-raven-lr")
    trained = run(store, data=files, set={"task.test": 1})
    monkeypatch.chdir(files)
    assert rpmbench.eval(trained, data=".", store=store).n == 1


def test_a_store_may_have_any_name_and_a_seed_may_be_numpys(tmp_path):
    store = tmp_path / "a::b [#1]"
    assert rpmbench.eval(run(store, seed=np.int64(1)), store=store).seed == 1

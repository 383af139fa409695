import errno
import json

import numpy as np
import pytest
import xarray as xr

import rpmbench
from rpmbench import UserError
from rpmbench.engine.experiment import Experiment
from rpmbench.store import Store
from tests.toys import TINY

pytestmark = pytest.mark.usefixtures("toys")


def run(store, solver="dio", objective="diego", task="i-raven-lr", steps=2, set=(), **options):
    changes = {**TINY, **dict(set)}
    return rpmbench.run(
        solver, objective, task=task, steps=steps, set=changes, store=store, **options
    )


def tree(store, result):
    return xr.open_datatree(store / result.id, engine="zarr", consolidated=False).load()


def test_plain_xarray_opens_a_run_and_agrees_with_its_summary(store):
    result = run(store, task="i-raven", set={"task.test": 2, "task.val": 1})
    opened = tree(store, result)
    test = opened["test"].dataset
    assert dict(test.sizes) == {"puzzle": 14, "option": 8, "slot": 2, "factor": 4}
    assert (test.scores.argmax("option") == test.answer).mean() == result.accuracy
    assert opened.attrs["accuracy"] == result.accuracy
    assert opened["val"].correct.mean() == pytest.approx(result.val_accuracy)
    assert opened["curves"].step.values.tolist() == [2]
    assert result.by_configuration["3x3"] == test.correct[test.configuration == "3x3"].mean()

    alone = np.isin(test.configuration, ["center", "2x2", "3x3"])
    assert np.array_equal(test.rules.sel(slot="second", factor="type") == "", alone)
    assert np.array_equal(test.rule_accuracy_second.isnull(), alone)
    assert result.metrics["rule_accuracy_second"] == test.rule_accuracy_second.mean()
    assert result.supervision == "rules"
    assert list(xr.open_datatree(store, engine="zarr", consolidated=False)) == [result.id]


def test_a_run_says_what_it_will_do(store, capsys):
    run(store, preset="paper", steps=0, set={"task.test": 1, "task.val": 1}, device="cpu")
    out, err = capsys.readouterr()
    assert not out
    for fact in ("generated", "paper", "cpu", "1,256,642", "Eq. 8"):
        assert fact in err


def test_a_repeated_run_is_reported_and_not_trained(store, monkeypatch):
    first = run(store)
    monkeypatch.setattr("rpmbench.engine.run.Loop", None)
    assert run(store, objective="diego+choice") == first


def test_the_same_seed_gives_the_same_scores(tmp_path):
    first, again, other = (
        tree(tmp_path / name, run(tmp_path / name, seed=seed, device="cpu"))["test"].scores
        for name, seed in (("one", 0), ("again", 0), ("other", 1))
    )
    assert first.equals(again)
    assert not first.equals(other)


def test_whatever_may_change_the_result_changes_the_id(store, exported, monkeypatch, capsys):
    variants = [
        {},
        {"seed": 1},
        {"steps": 1},
        {"recipe": "common"},
        {"set": {"task.seed": 1}},
        {"task": "raven-lr"},
        {"data": exported("i-raven-lr")},
        {"data": exported("i-raven-lr", 20)},
    ]
    ids = [run(store, "linear", "choice", **variant).id for variant in variants]
    monkeypatch.setattr(Experiment, "code", lambda self: "edited")
    ids.append(run(store, "linear", "choice").id)
    assert len(set(ids)) == len(ids)
    assert f"{ids[0]} is the same experiment, but the code has changed" in capsys.readouterr().err


def test_objectives_stack_in_any_order_and_share_the_steps(store):
    result = run(store, objective="shrink+diego", steps=10)
    curves = tree(store, result)["curves"]
    assert result.objective == "diego+shrink"
    assert dict(zip(curves.stage.values, curves.step.values, strict=True)) == {
        "base": 4,
        "refine": 10,
    }
    assert curves.loss_shrink.isnull().values.tolist() == [True, False]
    assert run(store, objective="diego+shrink", steps=10).id == result.id


def test_the_test_split_never_influences_the_weights(store):
    first, other = (run(store, set={"task.test": size}, device="cpu") for size in (4, 9))
    assert tree(store, first)["model"].equals(tree(store, other)["model"])


@pytest.mark.parametrize(
    ("archive", "task", "tested"),
    [
        ("raven/RAVEN.tar.xz", "raven", 14),
        ("raven/I-RAVEN.tar.xz", "i-raven", 14),
        ("raven/RAVEN-FAIR.tar.xz", "raven-fair", 14),
        ("pgm/attr.rel.pairs.tar.gz", "pgm-heldout-triple-pairs", 52),
    ],
)
def test_official_files_are_trained_on_and_scored_whole(store, samples, archive, task, tested):
    result = rpmbench.run("dio", "diego", task=task, data=samples / archive, steps=2, store=store)
    assert (result.data, result.exported, result.n) == ("files", False, tested)
    assert [(row.task, row.data) for row in rpmbench.table(store=store)] == [(task, "files")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"solver": "linear"}, "diego needs patterns and tokens, which the solver linear"),
        ({"set": {"task.test": "unlimited"}}, "Give task.test a size"),
        ({"set": {"train.lr": 1e30}, "steps": 30}, "NaN"),
        ({"solver": "linear", "objective": "choice", "set": {"solver.poison": True}}, "NaN"),
        (
            {"solver": "linear", "objective": "choice", "set": {"solver.poison": 1}, "steps": 0},
            "NaN",
        ),
    ],
)
def test_a_run_that_cannot_succeed_stores_nothing(store, options, message):
    with pytest.raises(UserError, match=message):
        run(store, **options)
    assert not Store(store).ids()


def test_a_store_that_cannot_be_written_is_refused_before_training(store, monkeypatch):
    store.write_text("a file")
    monkeypatch.setattr("rpmbench.engine.run.Loop", None)
    with pytest.raises(UserError, match="Cannot write to --store"):
        run(store)


def test_a_read_only_store_is_refused_before_training_but_can_be_read(store, monkeypatch):
    def read_only(**options):
        raise OSError(errno.EROFS, "Read-only file system")

    finished = run(store)
    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    monkeypatch.setattr("rpmbench.engine.run.Loop", None)
    assert run(store) == finished
    with pytest.raises(UserError, match="Read-only file system"):
        run(store, seed=1)
    assert Store(store).ids(unfinished=True) == [finished.id]


def test_a_full_disk_leaves_nothing_half_written(store, monkeypatch):
    def full(*args, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(xr.Dataset, "to_zarr", full)
    with pytest.raises(UserError, match="No space left"):
        run(store)
    assert [entry.state for entry in rpmbench.runs(store=store)] == ["failed"]
    monkeypatch.undo()
    assert run(store).id in Store(store).ids()


def test_a_store_of_a_newer_format_is_refused(store):
    file = store / run(store).id / "zarr.json"
    group = json.loads(file.read_text())
    group["attributes"]["rpmbench_format"] += 1
    file.write_text(json.dumps(group))
    with pytest.raises(UserError, match="newer format"):
        rpmbench.table(store=store)

import json
from dataclasses import replace

import pytest

import rpmbench
from rpmbench.store import Store

from .test_run import run


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return replace(run(tmp_path_factory.mktemp("store")), changed={})


@pytest.fixture
def table(store, template):
    """The table of a store with a copy of `template` for each set of changes."""

    def of(*variants):
        for number, changes in enumerate(variants):
            named = {"id": f"run{number}", "run": f"run{number}", "seed": number}
            Store(store).publish(replace(template, **named, **changes), {})
        return rpmbench.table(store=store)

    return of


def test_seeds_are_averaged(table):
    rows = table({"accuracy": 0.5}, {"accuracy": 0.7}, {"accuracy": 0.9})
    (row,) = json.loads(rows.render("json"))
    assert (row["seeds"], row["accuracy"], row["deviation"]) == pytest.approx((3, 0.7, 0.2))
    assert "70.0 ± 20.0" in rows.render()


@pytest.mark.parametrize(
    ("changes", "shown"),
    [
        ({"preset": "paper"}, "paper"),
        ({"data": "files", "train_data": "files"}, "files"),
        ({"exported": True, "train_exported": True}, "not official"),
        ({"changed": {"train.lr": 0.5}}, "train.lr=0.5"),
        ({"recipe": "common"}, "common recipe"),
        ({"code": "abc123"}, "code abc123"),
        ({"fingerprint": "feedface"}, "scored on feedface"),
        ({"train_fingerprint": "feedface"}, "trained on feedface"),
    ],
)
def test_nothing_else_is_averaged_and_the_difference_is_shown(table, changes, shown):
    rows = table({}, changes)
    assert [row.seeds for row in rows] == [1, 1]
    assert rows.render().count(shown) == 1


def test_a_preset_that_has_moved_is_told_apart(table, template):
    rows = table({}, {"settings": {**template.settings, "train.lr": 0.5}})
    assert len({tuple(row.notes) for row in rows}) == 2


def test_names_stay_text_in_markdown(table):
    assert r"a\|b \<i\>" in table({"solver": "a|b <i>"}).render("markdown")


def test_a_damaged_run_is_named_and_left_out(table, store, capsys):
    table({}, {})
    (store / "run1" / "zarr.json").write_text("{")
    assert [row.ids for row in rpmbench.table(store=store)] == [["run0"]]
    assert "run1 is damaged" in capsys.readouterr().err

"""Stores that older versions wrote. Those in `tests/stores` were written by commit 9a2281e."""

import errno
import json
import shutil
from dataclasses import MISSING, field, fields, make_dataclass
from pathlib import Path

import pytest

import rpmbench
from rpmbench import Result, UserError
from rpmbench.store import Store
from rpmbench.store import store as stores
from rpmbench.store.summaries import KINDS
from tests.projects import train, write

STORES = Path(__file__).parents[2] / "stores"
RUN = "49bae8e68f-1743a8"
OWN, RESTARTED, EDITED = "ccbfb4eb4a-705966", "2b88b416e7-705966", "eval-0f772a012eb2"


@pytest.fixture
def old(store):
    shutil.unpack_archive(STORES / "format-1.zip", store)
    return store


def states(store):
    return [rpmbench.runs(id, store=store)[0].state for id in Store(store).ids()]


def test_format_1_opens_whole(old, tmp_path, capsys):
    kinds = sorted(type(summary).__name__ for summary in Store(old).summaries())
    assert kinds == ["Generation", "Heatmap", "Result", "Result"]
    assert states(old) == ["finished"] * 4
    trained, evaluated = rpmbench.table(store=old)
    found = rpmbench.load_results(old, task="i-raven-center", puzzles=True)
    assert (trained.objective, trained.n, trained.accuracy) == ("world", 16, found.correct.mean())
    assert (evaluated.task, evaluated.caveats) == ("i-raven-center → raven-center", [])
    assert rpmbench.table(store=old, metric="generation")[0].n == 2
    page = rpmbench.report(out=tmp_path / "report.html", store=old).read_text("utf-8")
    assert all(part in page for part in ("Pattern similarity", "Drawn answers", "Mistakes of"))
    assert not capsys.readouterr().err


def test_a_run_of_format_1_is_evaluated_loaded_and_started_from(old):
    then = Store(old).find(RUN)
    assert rpmbench.load_solver(RUN, store=old).pixels == 16
    assert rpmbench.generate(RUN, draws=1, count=2, store=old).n == 2
    options = {"task": then.task, "set": then.changed | {"train.steps": 0}, "store": old}
    restarted = rpmbench.run("dio", "world", init=RUN, **options)
    for now in (rpmbench.eval(RUN, store=old), restarted):
        comparison = rpmbench.compare(then, now, store=old)
        assert (comparison.overall.n, comparison.only_a, comparison.only_b) == (16, 0, 0)
        assert now.caveats == []


def test_a_built_in_that_scores_otherwise_than_it_did_is_refused(old, monkeypatch):
    monkeypatch.setattr("rpmbench.nn.TokenNetwork.disturb", lambda self, tokens: -tokens)
    with pytest.raises(UserError, match="dio no longer behaves"):
        rpmbench.eval(RUN, store=old)


def test_a_users_run_of_format_1_is_probed_marked_and_kept_beside_its_repeat(tmp_path, capsys):
    project = write(tmp_path / "moved", "-scores")
    shutil.unpack_archive(STORES / "format-1-own-solver.zip", store := project / "results")
    caveats = {row.ids[0]: " ".join(row.caveats) for row in rpmbench.table(store=store)}
    assert caveats[OWN] == ""
    assert "before runs left out trained-on puzzles" in caveats[RESTARTED]
    assert "edited code" in caveats[EDITED]
    with pytest.raises(UserError, match="other scores"):
        rpmbench.eval(OWN, store=store)
    write(project)
    assert rpmbench.eval(OWN, store=store).accuracy == Store(store).find(OWN).accuracy

    repeated = train(project)
    assert f"{OWN} is the same experiment" in capsys.readouterr().err
    merged = {row.ids[0]: row for row in rpmbench.table(store=store, merge_versions=True)}
    assert OWN not in merged
    assert "merges the code versions" in " ".join(merged[repeated.id].caveats)


def test_a_run_of_format_1_whose_files_are_gone_is_scored_but_marked(old):
    group = json.loads((file := old / RUN / "zarr.json").read_text())
    group["attributes"]["path"] = str(old / "gone")
    file.write_text(json.dumps(group))
    rpmbench.eval(RUN, task="raven-lr", set={"task.test": 1}, store=old)
    assert "could not be checked" in rpmbench.table(store=old, task="raven-lr")[0].caveats[0]


def test_a_new_field_with_a_default_needs_no_migration(old, monkeypatch):
    grown = make_dataclass(
        "Result", [("added", int, field(default=7))], bases=(Result,), frozen=True, kw_only=True
    )
    monkeypatch.setitem(KINDS, "Result", grown)
    monkeypatch.setitem(stores._FIELDS, grown, [each.name for each in fields(grown)])
    assert Store(old).find(RUN).added == 7


def test_a_new_field_without_a_default_needs_a_new_format():
    required = [
        sum(each.default is MISSING is each.default_factory for each in fields(kind))
        for kind in KINDS.values()
    ]
    assert (stores.FORMAT, required) == (2, [44, 15, 10])


def test_other_line_ends_are_no_damage_but_half_a_file_is(old):
    for file in old.rglob("zarr.json"):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert states(old) == ["finished"] * 4
    (file := old / RUN / "val/zarr.json").write_bytes(file.read_bytes()[:20])
    assert rpmbench.runs(store=old)[0].state == "damaged"


def test_nobody_is_told_to_remove_what_they_may_not_read(old, monkeypatch):
    def forbidden(file):
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "read_bytes", forbidden)
    with pytest.raises(UserError, match=r"cannot be read \([^)]*\)\.$"):
        Store(old).find(RUN)

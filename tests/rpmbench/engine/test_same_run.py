"""When a stored run is reused, continued or loaded, and when the command stops instead."""

import json
import pickle
import random
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import Recipe, UserError
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.store import Store
from rpmbench.training import checkpoints, loop
from tests.projects import train, write
from tests.rpmbench.commands.test_run import run, tree
from tests.toys import Linear, LinearModel


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project")


@pytest.fixture
def store(project):
    return project / "results"


def interrupt(project, **options):
    """Stop a run after its first step, with a checkpoint."""
    step = loop.Loop._step

    def stopping(self, *arguments):
        if self.history.step:
            raise KeyboardInterrupt
        step(self, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(checkpoints, "INTERVAL", 0)
        patch.setattr(loop.Loop, "_step", stopping)
        return train(project, **options)


def test_a_change_that_no_hash_sees_stops_the_command(project, store, monkeypatch):
    first = train(project)
    changes = [
        ({"NET_SIGN": "-1"}, {}, "other scores"),
        ({}, {"sign": -1}, "other scores"),
        ({}, {"shift": 0.5}, "initial weights"),
        ({"NET_DROPOUT": "0.5"}, {}, "first gradient"),
    ]
    for variables, files, difference in changes:
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            with pytest.raises(UserError, match=f"{difference}.*--force"):
                train(write(project, **files))
    assert train(write(project)) == first
    assert Store(store).ids(unfinished=True) == [first.id]


def test_a_change_to_batchnorms_momentum_stops_the_command(project, monkeypatch):
    more = """
class Net(Net):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm2d(16, momentum=float(os.environ.get("NET_MOMENTUM", 0.1)))

    def forward(self, panels):
        return super().forward(self.norm(panels))
"""
    assert train(write(project, more=more)) == train(project)
    monkeypatch.setenv("NET_MOMENTUM", "0.01")
    with pytest.raises(UserError, match=r"running statistics.*--force"):
        train(project)


def test_a_config_in_a_folder_called_etc_is_part_of_the_id(project):
    codes = set()
    for gain in (1, 2):
        experiment = Experiment.named(
            f"{write(project, gain=gain)}/net.py:Net", "choice", "raven", "quick", "own"
        )
        experiment.build(0)
        codes.add(experiment.code())
    assert len(codes) == 2


def test_force_keeps_both_and_a_table_counts_the_newest(project, store):
    first = train(project)
    rpmbench.eval(first, store=store)
    second = train(write(project, sign=-1), force=True)
    assert second.id == f"{first.id}-2"
    assert (train(project), train(write(project))) == (second, first)
    trained, evaluated = rpmbench.table(store=store)
    assert (trained.ids, trained.caveats) == (
        [second.id],
        ["only the newest run counts for seed 0"],
    )
    assert evaluated.caveats == ["of a run that was since trained again"]


def test_seeds_that_behaved_differently_are_merged_only_on_request(project, store):
    train(project)
    train(write(project, sign=-1), seed=1)
    assert [row.seeds for row in rpmbench.table(store=store)] == [1, 1]
    (row,) = rpmbench.table(store=store, merge_versions=True)
    assert row.seeds == 2
    assert "behave differently" in row.caveats[0]


def test_a_changed_solver_does_not_continue_a_checkpoint_or_cost_it(project, store, capsys):
    with pytest.raises(KeyboardInterrupt):
        interrupt(project)
    with pytest.raises(UserError, match=r"was interrupted.*other scores.*--force"):
        train(write(project, sign=-1))
    forced = train(project, force=True)
    assert "Continuing" not in capsys.readouterr().err
    assert [entry.state for entry in rpmbench.runs(store=store)] == ["interrupted", "finished"]
    train(write(project), force=True)
    assert "Continuing from step 1" in capsys.readouterr().err
    assert Store(store).ids(unfinished=True) == [forced.id.removesuffix("-2"), forced.id]


def test_a_sweep_does_not_take_a_changed_solver_for_finished(project, store):
    done = train(project)
    options = {"solver": done.source, "task": done.task, "set": done.changed, "store": store}
    assert rpmbench.sweep(**options, device="cpu").results == [done]
    write(project, sign=-1)
    (failure,) = rpmbench.sweep(**options, device="cpu").failures.values()
    assert "--force" in failure


def test_an_edited_solver_is_refused_and_the_stores_copy_serves(project, store, tmp_path):
    trained, original = train(project), (project / "net.py").read_bytes()
    write(project, "-scores")
    for command in (rpmbench.eval, rpmbench.load_solver, rpmbench.heatmap, rpmbench.generate):
        with pytest.raises(UserError, match=f"other scores.*runs {trained.id} --source DIR"):
            command(trained, store=store)
    assert Store(store).ids() == [trained.id]

    rpmbench.runs(trained.id, source=(old := tmp_path / "old"), store=store)
    assert [file.read_bytes() for file in old.iterdir()] == [original]
    write(old)  # the files that it reads are not copied, as they may hold secrets
    again = rpmbench.eval(trained, solver=f"{old}/net.py:Net", store=store)
    assert again.accuracy == trained.accuracy
    write(project, "scores + 0")
    assert rpmbench.eval(trained, store=store).accuracy == trained.accuracy


def test_a_run_is_evaluated_wherever_it_is_copied_with_its_file(project, tmp_path, exported):
    files = shutil.copytree(exported("i-raven-center"), tmp_path / "files")
    trained = train(project, data=files)
    shutil.rmtree(files)
    copy = shutil.copytree(project, tmp_path / "elsewhere")
    write(project, "-scores")
    for _ in ("edited", "gone"):
        scored = rpmbench.eval(
            trained, task="raven-lr", set={"task.test": 2}, store=copy / "results"
        )
        assert (scored.n, scored.caveats) == (2, [])
        shutil.rmtree(project, ignore_errors=True)


def test_a_store_can_neither_run_code_nor_write_it_elsewhere(project, store, tmp_path):
    def edit(file, **changes):
        group = json.loads((store / trained.id / file).read_text())
        group["attributes"] |= changes
        (store / trained.id / file).write_text(json.dumps(group))

    trained = train(project)
    (planted := store / trained.id / "planted.py").write_text("raise SystemExit('Net')")
    edit("zarr.json", source=f"{planted}:Net")
    with pytest.raises(UserError, match="needs the class Net"):
        rpmbench.eval(trained, store=store)
    edit("source/zarr.json", files=[["../escaped.py", 1]])
    with pytest.raises(UserError, match="not safe"):
        rpmbench.runs(trained.id, source=tmp_path / "out", store=store)
    assert not list(tmp_path.glob("*.py"))


def test_a_solver_whose_initial_weights_cannot_be_seeded_is_still_reused(project):
    unseeded = "torch.rand(400, generator=torch.Generator().manual_seed(time.time_ns()))"
    (file := project / "net.py").write_text(
        "import time" + file.read_text().replace('["shift"]', f'["shift"] + {unseeded}')
    )
    assert train(project) == train(project)


def test_a_precision_that_is_asked_for_is_obeyed(store, toys, monkeypatch):
    monkeypatch.setattr("rpmbench.runtime.devices._has_bf16", lambda device: True)
    usual, exact = (
        run(store, "linear", "choice", precision=name, device="cpu") for name in ("auto", "fp32")
    )
    assert (usual.trained_in, exact.trained_in) == (["bf16"], ["fp32"])
    noted = {row.ids[0]: "precision fp32" in row.notes for row in rpmbench.table(store=store)}
    assert noted == {usual.id: False, exact.id: True}


def test_a_run_that_continues_in_another_precision_is_marked(project, store, monkeypatch):
    monkeypatch.setattr("rpmbench.runtime.devices._has_bf16", lambda device: True)
    with pytest.raises(KeyboardInterrupt):
        interrupt(project)
    monkeypatch.setattr("rpmbench.runtime.devices._has_bf16", lambda device: False)
    train(project)
    assert rpmbench.table(store=store)[0].caveats == ["trained in a mix of bf16 and fp32"]


def test_an_augmentation_that_is_never_applied_is_no_change():
    def changed(augment):
        usual = Experiment.named("dio", "choice", "raven-center", "quick", "common")
        return usual.with_settings({"train.augment": augment}).changed

    assert changed("transpose") == changed("") == {"train.augment": []}
    assert changed("transpose,flip-x") == {"train.augment": ["flip-x"]}
    assert changed("swap-rows,flip-y,flip-x") == {}


@dataclass(frozen=True)
class Located:
    folder: Path = Path("here")
    name: str = ""


def test_a_setting_may_be_a_path(store, monkeypatch):
    class Locating(Linear):
        def preset(self, preset, task):
            return Located(), Recipe()

        def build(self, settings, task, needs):
            assert settings.folder == Path("there")
            return LinearModel(False)

    monkeypatch.setitem(registry().solvers.offers, "linear", [("test", Locating())])
    paths = {"solver.folder": Path("there"), "solver.name": Path("that")}
    result = run(store, "linear", "choice", set=paths)
    assert [result.changed[key] for key in paths] == ["there", "that"]
    assert rpmbench.load_solver(result, store=store).pixels == 20


def test_a_plain_modules_own_loss_is_used_or_refused(project, store):
    loss = "    def choice_loss(self, {}): return {{'mine': 7 + 0 * reading.scores.sum()}}"
    trained = train(write(project, more=loss.format("reading, answer, phase")))
    assert tree(store, trained)["curves"].loss_mine.values.tolist() == [7]
    with pytest.raises(UserError, match=r"choice_loss must be .*\(reading, answer, phase\)"):
        train(write(project, more=loss.format("reading")))


def draws():
    return random.random(), np.random.random(), float(torch.rand(()))


def test_the_callers_random_numbers_and_modules_are_left_as_they_were(project, store):
    def seed():
        random.seed(5), np.random.seed(5), torch.manual_seed(5)

    write(project, more="torch.manual_seed(1)")
    seed()
    expected = draws()
    seed()
    trained = train(project)
    first, second = (rpmbench.load_solver(trained, store=store) for _ in range(2))
    assert draws() == expected
    assert type(first) is type(second)
    rpmbench.load_solver(train(write(project, "-scores")), store=store)
    assert type(pickle.loads(pickle.dumps(first))) is type(first)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_freed_memory_goes_back_to_the_system_after_a_run(project):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    train(project, steps=0)
    block = torch.ones(50_000_000)
    held = resident()
    del block
    assert resident() < held - 150e6

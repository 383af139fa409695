"""A researcher's own file: running it, editing it, checking it, and moving weights in and out."""

import re
from pathlib import Path

import pytest
import safetensors.torch
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.discovery.registry import registry
from rpmbench.engine.stored_run import StoredRun
from rpmbench.runtime.devices import precision
from rpmbench.store import Store
from tests.rpmbench.commands.test_run import run, tree
from tests.rpmbench.training.test_loop import puzzles

EXAMPLE = Path(__file__).parents[3] / "examples/my_solver.py"
SOURCE = """
import torch
from torch import nn

from layers import WIDTH


class Net(nn.Module):
    pixels = 20

    def __init__(self):
        super().__init__()
        self.hidden, self.score = nn.LazyLinear(WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, panels):
        scores = self.score(self.hidden(1 - panels[:, 8:].flatten(2)).relu())[..., 0]
        return {}
"""


@pytest.fixture
def script(tmp_path):
    def write(returned="scores", width=64, folder="my models"):
        (folder := tmp_path / folder).mkdir(exist_ok=True)
        (folder / "layers.py").write_text(f"WIDTH = {width}")
        (folder / "net.py").write_text(SOURCE.format(returned))
        return f"{folder}/net.py:Net"

    return write


def test_the_example_is_at_most_twenty_lines_and_runs(store):
    assert len(EXAMPLE.read_text().splitlines()) <= 20
    result = run(store, f"{EXAMPLE}:RowNet", "choice")
    assert (result.solver, result.recipe) == ("my_solver.py:RowNet", "common")


def test_an_edit_gives_a_new_run_and_a_new_row_even_in_an_imported_module(store, script):
    versions = [{}, {"returned": "scores  # a comment"}, {"returned": "-scores"}, {"width": 32}]
    first, commented, edited, narrower = (
        run(store, script(**version), "choice") for version in versions
    )
    assert first == commented
    assert len({first.id, edited.id, narrower.id}) == 3
    assert narrower.parameters < first.parameters
    assert [row.seeds for row in rpmbench.table(store=store)] == [1, 1, 1]


@pytest.mark.parametrize(
    "width",
    [
        "int(__import__('os').environ['WIDTH'])",
        "8; RATE = __import__('pathlib').Path(__file__ + '.yaml').read_text()",  # changes no shape
    ],
)
def test_a_change_outside_the_source_gives_a_new_run(store, script, monkeypatch, width):
    solver, ids = script(width=width), []
    for value in ("8", "9", "8"):
        monkeypatch.setenv("WIDTH", value)
        Path(solver).with_name("layers.py.yaml").write_text(value)
        ids.append(run(store, solver, "choice").id)
    assert ids[0] == ids[2] != ids[1]
    assert len(rpmbench.table(store=store).panels()[0].lines) == 2


@pytest.mark.parametrize(
    "width",
    [
        "__import__('shared_config').WIDTH",  # from another folder, which reads a file
        "__import__('runpy').run_path(__file__.replace('layers', 'config'))['WIDTH']",
        "__import__('importlib').import_module('config').WIDTH",
    ],
)
def test_a_config_is_seen_on_every_load_from_anywhere(store, script, tmp_path, monkeypatch, width):
    (shared := tmp_path / "shared").mkdir()
    (shared / "shared_config.py").write_text(
        "import pathlib\nexec(pathlib.Path(__file__).with_name('config.txt').read_text())"
    )
    monkeypatch.syspath_prepend(shared)
    solver, ids = script(width=width), []
    for rate, folder in ((1, tmp_path), (1, Path(solver).parent), (2, shared)):
        for config in (shared / "config.txt", Path(solver).with_name("config.py")):
            config.write_text(f"WIDTH, RATE = 8, {rate}")
        monkeypatch.chdir(folder)
        ids.append(run(store, solver, "choice").id)
    assert ids[0] == ids[1] != ids[2]
    assert StoredRun.open(Store(store), ids[2]).code == ids[2][-6:]


def test_a_file_that_only_imports_the_class_is_part_of_the_id(store, script):
    file, ids = Path(script()).with_name("variant.py"), set()
    for note in (1, 1, 2):
        file.write_text(f"from net import Net\nNet.note = {note}")
        ids.add(run(store, f"{file}:Net", "choice").id)
    assert len(ids) == 2


def test_an_edit_during_training_does_not_cost_the_run(store, script, monkeypatch):
    monkeypatch.setitem(registry().loggers, "editor", lambda **_: script("-scores"))
    edited_meanwhile = run(store, script(), "choice")
    assert edited_meanwhile == run(store, script(), "choice")


@pytest.mark.parametrize("stem", ["net", "models"])
def test_a_solver_may_be_part_of_a_package(store, script, stem):
    folder = Path(script(folder="models")).parent
    (folder / f"{stem}.py").write_text(SOURCE.format("scores").replace("layers", ".layers"))
    (folder / "__init__.py").write_text(f"from .{stem} import Net")
    assert run(store, f"{folder}/{stem}.py:Net", "choice").parameters == 25_729


@pytest.mark.skipif(precision("auto", torch.device("cpu")) != "bf16", reason="this CPU has no bf16")
def test_a_model_that_fails_under_autocast_is_told_the_way_out(store, script, monkeypatch):
    monkeypatch.setattr("rpmbench.engine.checks.BUDGETS", (1,))
    solver = script("torch.zeros_like(scores).float().index_add(1, scores[0].argsort(), scores)")
    assert {finding.check: finding.verdict for finding in rpmbench.check(solver)}[
        "bf16"
    ] == "FAILED"
    with pytest.raises(RuntimeError, match="--precision fp32"):
        run(store, solver, "choice", device="cpu")


def test_two_folders_keep_their_own_modules(store, script):
    first, other = script(width=8, folder="a"), script(width=16, folder="b")
    assert [run(store, each, "choice").parameters for each in (first, other, first)] == [
        3217,
        6433,
        3217,
    ]


def test_a_scores_only_solver_is_told_what_to_add_before_any_work(store, script):
    with pytest.raises(UserError, match=r"world needs tokens.*TokenNetwork, with `encoder`"):
        run(store, script(), "world")
    assert not store.exists()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda script: script().removesuffix(":Net"), "Name the class too.*It has: Net"),
        (lambda script: script() + "t", "Did you mean 'Net'"),
        (lambda script: script().replace("net.py", "lost.py"), "does not exist"),
        (lambda script: script(width="1 / 0"), r"ZeroDivisionError.*layers.py, line 1"),
        (lambda script: script().replace(":Net", ":WIDTH"), "neither a Solver nor"),
        (lambda script: script("scores[:, :7]"), r"shape \(8, 8\), not \(8, 7\)"),
        (lambda script: script("scores, None"), "not tuple"),
    ],
)
def test_mistakes_are_named(store, script, mistake, message):
    with pytest.raises(UserError, match=message):
        run(store, mistake(script), "choice")


@pytest.mark.parametrize(
    ("suffix", "save"), [(".safetensors", safetensors.torch.save_file), (".pt", torch.save)]
)
def test_weights_go_out_and_come_back_in(store, script, tmp_path, suffix, save):
    trained = run(store, script(), "choice", steps=5)
    module = rpmbench.load_solver(trained.id[:6], store=store)
    assert (type(module).__name__, module.training) == ("Net", False)
    expected = torch.from_numpy(tree(store, trained)["val"].scores.values)
    torch.testing.assert_close(module(puzzles("i-raven-lr", 20).panels), expected)

    save(module.state_dict(), file := tmp_path / f"weights{suffix}")
    scored = run(store, script(), "choice", steps=0, init=file, seed=5)
    assert tree(store, scored)["test"].scores.equals(tree(store, trained)["test"].scores)
    assert scored.id != run(store, script(), "choice", steps=0, seed=5).id
    with pytest.raises(UserError, match="do not fit"):
        run(store, script(width=3), "choice", init=file)


def test_a_pickled_module_is_never_loaded(store, script, tmp_path):
    torch.save(torch.nn.Linear(1, 1), file := tmp_path / "whole.pt")
    with pytest.raises(UserError, match="state_dict"):
        run(store, script(), "choice", init=file)


def test_a_run_inherits_what_its_initial_weights_have_learned_from(store):
    mean = {"solver.pooling": "mean"}
    for seed in (0, 1):
        parent = run(store, objective="diego", seed=seed, set=mean)
        child = run(
            store, objective="brando", task="i-raven-ud", seed=seed, set=mean, init=parent.id
        )
    assert (child.supervision, child.puzzles_seen, child.init) == ("rules", 32, parent.id)
    assert tree(store, child)["model"].sizes["context"] == 32
    (row,) = rpmbench.table(store=store, objective="brando")
    assert row.seeds == 2
    assert re.search(
        r"from dio with diego \(quick, generated, .*task.train=.* on i-raven-lr",
        " ".join(row.notes),
    )


@pytest.mark.parametrize(
    ("returned", "check", "verdict"),
    [
        ("scores[:, :7]", "shapes", "FAILED"),
        ("scores + __import__('random').SystemRandom().random()", "deterministic", "FAILED"),
        ("scores - scores.mean(0) + scores.detach() / 9", "batch independence", "FAILED"),
        ("scores + torch.arange(8).to(scores) / 9", "option order", "FAILED"),
        ("scores + self.__dict__.setdefault('kept', torch.rand(()))", "save and load", "FAILED"),
        ("0 * scores", "gradients", "FAILED"),
        ("scores.log_softmax(1)", "other options", "note"),
        ("scores", "other options", "ok"),
    ],
)
def test_the_check_finds_each_fault(script, monkeypatch, returned, check, verdict):
    monkeypatch.setattr("rpmbench.engine.checks.BUDGETS", (40,))
    findings = {finding.check: finding.verdict for finding in rpmbench.check(script(returned))}
    assert findings[check] == verdict
    if returned == "0 * scores":
        assert findings["overfits one batch"] == "FAILED"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("patterns=third", "patterns=None", "must give patterns of shape"),
        ("patterns=third", "patterns=third.detach()", "does not reach the solver"),
        (", pixels=40)", ")", "TokenShape pixels=40"),
    ],
)
def test_a_token_network_is_held_to_its_promises(tmp_path, monkeypatch, old, new, message):
    monkeypatch.setattr("rpmbench.engine.checks.BUDGETS", (1,))
    source = (EXAMPLE.parent / "plugin/rpmbench_example/network.py").read_text()
    (tmp_path / "promising.py").write_text(
        source.replace("self, width", "self, width=8").replace(old, new)
    )
    findings = {
        finding.check: finding for finding in rpmbench.check(f"{tmp_path}/promising.py:RowsNetwork")
    }
    assert findings["with diego"].verdict == "FAILED"
    assert message in findings["with diego"].detail

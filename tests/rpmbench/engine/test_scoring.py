"""What every command does with puzzles that were trained on, and with awkward scores."""

import shutil

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.reporting.gallery import mistakes
from rpmbench.store import Store
from tests.projects import train, write
from tests.rpmbench.commands.test_run import run, tree

LEFT_OUT = "without {} puzzles that it had trained on"


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project")


@pytest.fixture
def store(project):
    return project / "results"


@pytest.fixture
def leak(exported, tmp_path):
    """Gives twelve training files and four of each other split, some of which are copies."""

    def leaked(**copies):
        files = shutil.copytree(exported("i-raven-center", 20), tmp_path / "files")
        training = iter(sorted(files.glob("*/*_train.npz")))
        for split, count in copies.items():
            for file in sorted(files.glob(f"*/*_{split}.npz"))[:count]:
                shutil.copy(next(training), file)
                file.with_suffix(".xml").unlink(missing_ok=True)
        return files

    return leaked


def test_trained_on_puzzles_are_left_out_counted_and_marked_by_every_command(project, store, leak):
    files = leak(test=2, val=1)
    trained = train(project, data=files)
    evaluated = rpmbench.eval(trained, store=store)
    restarted = train(project, data=files, init=trained.id, steps=0)
    for result in (trained, evaluated, restarted):
        assert (result.n, result.left_out, result.val_n, result.val_left_out) == (2, 2, 3, 1)
        assert tree(store, result)["test"].identical(tree(store, trained)["test"]) or (
            result is evaluated and result.accuracy == trained.accuracy
        )
    assert "without 2" in str(trained)
    assert [row.caveats for row in rpmbench.table(store=store)] == [[LEFT_OUT.format(2)]] * 3
    assert rpmbench.table(store=store, metric="val")[0].caveats == [LEFT_OUT.format(1)]
    assert LEFT_OUT.format(2) in rpmbench.table(store=store, average=True)[-1].caveats[-1]

    untrained = train(project, data=files, steps=0)
    places = tree(store, trained)["test"].puzzle.values.tolist()
    both = rpmbench.load_results(store, puzzles=True)
    assert (untrained.n, both.puzzle.values.tolist()) == (4, places)
    assert rpmbench.compare(trained, untrained, store=store).overall.n == 2
    shown = {int(shown.caption.split()[1][:-1]) for shown in mistakes(Store(store), trained, 4)}
    assert shown
    assert shown <= set(places)


def test_answers_are_not_drawn_for_trained_on_puzzles(store, leak):
    small = {"solver.pixels": 20, "world.codes": 4, "world.rivals": 2}
    trained = run(store, "dio", "world", "i-raven-center", 3, small, data=leak(test=3))
    drawn = rpmbench.generate(trained, draws=1, store=store)
    assert (drawn.n, drawn.left_out) == (1, 3)
    assert rpmbench.table(store=store, metric="generation")[0].caveats == [LEFT_OUT.format(3)]


def test_weights_are_not_chosen_on_trained_on_puzzles_alone(project, store, leak):
    with pytest.raises(UserError, match=r"trained on all 4 of these puzzles \(val\)"):
        train(project, data=leak(val=4))
    assert not Store(store).ids()


def test_a_run_with_no_test_puzzle_left_keeps_its_weights_but_gives_no_result(project, store, leak):
    files, refusal = leak(test=4), r"trained on all 4 of these puzzles \(test\)"
    with pytest.raises(UserError, match=refusal):
        train(project, data=files)
    (weights,) = store.glob(".unfinished/*/weights.safetensors")
    with pytest.raises(UserError, match=refusal):
        train(project, data=files, init=weights, steps=0)
    assert not Store(store).ids()
    assert train(project, init=weights, steps=0).n == 16


def test_a_puzzle_that_scores_nan_is_named_and_wrong_and_costs_no_training(project, store, capsys):
    more = (
        "def spoil(scores):\n    if len(scores) == 16: scores[5, 2] = torch.nan\n    return scores"
    )
    trained = train(write(project, "spoil(scores)", more))
    assert "NaN for test puzzle 5 (center number 5)." in capsys.readouterr().err
    assert (trained.n, trained.unscored, tree(store, trained)["test"].correct[5]) == (16, 1, 0)
    assert "NaN" in rpmbench.table(store=store)[0].caveats[0]


def test_minus_infinity_is_a_score(project, store):
    masked = "scores if self.training else scores.where(scores > scores.amin(1, True), -torch.inf)"
    trained = train(write(project, masked))
    assert np.isneginf(tree(store, trained)["test"].scores).any("option").all()
    assert (trained.warnings, train(project)) == ([], trained)


def test_a_solver_that_scores_at_random_is_seeded(project, store, monkeypatch):
    monkeypatch.setattr("rpmbench.engine.checks.BUDGETS", (1,))
    trained = train(write(project, "scores + torch.randn_like(scores)"))
    evaluated = rpmbench.eval(trained, device="cpu", store=store)
    assert tree(store, evaluated)["test"].scores.equals(tree(store, trained)["test"].scores)
    assert (trained.batch_dependent, train(project)) == (False, trained)
    findings = rpmbench.check(f"{project}/net.py:Net", device="cpu")
    failed = {finding.check for finding in findings if finding.verdict == "FAILED"}
    assert failed <= {"overfits one batch"}


def test_a_solver_that_adapts_to_what_it_scores_is_marked(project):
    more = """
class Net(Net):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(8))

    def forward(self, panels):
        scores = super().forward(panels) - self.mean
        self.mean = self.mean + scores.detach().mean(0) / 2
        return scores
"""
    assert train(write(project, more=more)).batch_dependent


@pytest.mark.parametrize("returned", ["scores - scores.mean(0)", "scores.cumsum(0)"])
def test_scores_that_depend_on_the_batch_are_marked_in_every_table(project, store, returned):
    trained = train(write(project, returned))
    assert "other puzzles in its batch" in str(trained)
    for options in ({}, {"metric": "val"}, {"by": "rule"}, {"average": True}):
        for row in rpmbench.table(store=store, **options):
            assert "other puzzles in its batch" in row.caveats[-1]


def test_the_callers_autocast_and_no_grad_change_no_result(tmp_path):
    def scores(store):
        trained = run(store, device="cpu", precision="fp32")
        scored = rpmbench.eval(trained, task="raven-lr", device="cpu", store=store)
        return [tree(store, result)["test"].scores for result in (trained, scored)]

    with torch.autocast("cpu"), torch.no_grad():
        found = scores(tmp_path / "within")
    assert all(map(np.array_equal, found, scores(tmp_path / "without"), strict=True))

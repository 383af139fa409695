"""What each objective is shown, and what becomes of its terms."""

import pytest
import torch

import rpmbench
from rpmbench import Needs, Objective
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.nn import ObjectiveModule
from rpmbench.training import GradientStage
from tests.rpmbench.commands.test_run import run, tree
from tests.rpmbench.training.test_loop import puzzles


class PeekModule(ObjectiveModule):
    def losses(self, network, seen, phase):
        return {"choice": seen.batch.rules.float().mean() * seen.tokens.mean()}


class Peek(Objective):
    name = "peek"

    def build(self, settings, shape, task):
        return PeekModule()


@pytest.fixture
def peek(monkeypatch):
    monkeypatch.setitem(registry().objectives.offers, "peek", [("tests", objective := Peek())])
    return objective


@pytest.mark.parametrize("stack", ["peek", "diego+peek"])
def test_an_objective_gets_no_labels_that_it_has_not_declared(store, peek, stack):
    with pytest.raises(AttributeError, match=r'objective peek declares.*supervision="rules"'):
        run(store, objective=stack)
    peek.needs = Needs(supervision="rules")
    assert run(store, objective=stack).supervision == "rules"


def test_nor_does_a_solvers_own_stage(store, monkeypatch):
    shown, step = [], GradientStage.step
    monkeypatch.setattr(
        GradientStage,
        "step",
        lambda stage, batch, at: shown.append(batch) or step(stage, batch, at),
    )
    run(store, objective="choice", steps=1)
    assert [(batch.rules, batch.objects) for batch in shown] == [(None, None)]


def test_terms_and_metrics_of_the_same_name_all_count(peek):
    peek.needs = Needs(supervision="rules")
    trainable = Experiment.named("dio", "diego+peek+verifier", "raven-ud", "quick", "own").build(0)
    terms = trainable(batch := puzzles("raven-ud", 80), "base")
    assert set(terms) == {"choice", "rule", "peek_choice", "verifier_rule", "refusal"}
    torch.stack(list(terms.values())).sum().backward()
    assert all(weight.grad.any() for weight in trainable.objectives.parameters())
    assert len(trainable.assess(batch)[1]) == 4


def test_an_objectives_metrics_and_curves_never_replace_the_harnesss_own(store, peek, monkeypatch):
    peek.needs = Needs(supervision="rules")
    plain = run(store, objective="peek")
    names = ("accuracy", "correct", "answer", "context", "puzzle", "slot", "n", "rule")
    monkeypatch.setattr(
        PeekModule,
        "metrics",
        lambda _, seen: dict.fromkeys(names, torch.full([len(seen.tokens)], 7.0)),
    )
    monkeypatch.setattr(
        PeekModule, "after_step", lambda *_: dict.fromkeys(("val_accuracy", "step"), torch.ones(()))
    )
    noisy = run(store, objective="peek", force=True)
    assert (noisy.accuracy, noisy.val_accuracy) == (plain.accuracy, plain.val_accuracy)
    assert (noisy.metrics["peek_accuracy"], len(noisy.metrics)) == (7, len(names))
    for group, name in [("test", "answer"), ("curves", "val_accuracy")]:
        assert tree(store, noisy)[group][name].equals(tree(store, plain)[group][name])
    loaded = rpmbench.load_results(store).sel(run=noisy.id)
    assert (loaded["n"], loaded["metric_n"], loaded["metric_rule"]) == (noisy.n, 7, 7)


def test_a_token_networks_choice_loss_must_name_its_terms():
    trainable = Experiment.named("dio", "choice", "raven-ud", "quick", "own").build(0)
    trainable.model.choice_loss = lambda reading, answer, phase: reading.scores.sum()
    with pytest.raises(rpmbench.UserError, match="must return a dict"):
        trainable(puzzles("raven-ud", 80), "base")

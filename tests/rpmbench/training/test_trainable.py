"""What each objective is shown, and what becomes of its terms."""

import pytest
import torch

from rpmbench import Needs, Objective
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.nn import ObjectiveModule
from rpmbench.training import GradientStage
from tests.rpmbench.commands.test_run import run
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

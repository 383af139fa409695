from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn

from rpmbench import Recipe
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.nn import Model
from rpmbench.runtime.seeding import seed_all
from rpmbench.training import GradientStage, ModelWithObjectives

from .conftest import CUDA, SIMULATOR, never_waiting

BASELINES = ["scl", "rel-base", "mrnet", "predrnet", "wren", "copinet"]
OBJECTIVES = ["choice", "brando", "world", "diego"]
STEPS = 8  # for two variants that take turns: each is rehearsed twice, checked, and replayed


def batches(task, pixels, size=2):
    task = registry().tasks.find(task)
    objects = task.info.objects is not None
    puzzles = open_splits(task, task.settings, None, pixels, ["train"], objects)["train"]
    return puzzles.take(np.arange(size * STEPS), CUDA).split(size)


def train(stage, data, replayed, waitless_from=STEPS):
    """Every step's terms."""
    stage.replay, terms = stage.replay if replayed else None, []
    for index, batch in enumerate(data):
        seed_all(CUDA, index)
        with never_waiting() if index >= waitless_from else nullcontext():
            terms.append(torch.stack(list(stage.step(batch, index).values())))
    return torch.stack(terms).cpu()


def state(trainable):
    return torch.cat([value.flatten().double().cpu() for value in trainable.state_dict().values()])


def assert_replays_as_it_steps(solver, objective, task, preset="quick", **changes):
    def outcome(replayed):
        experiment = Experiment.named(solver, objective, task, preset, "own").with_settings(changes)
        trainable = experiment.build(0, "bf16").to(CUDA)
        first = state(trainable)
        data, terms = batches(task, trainable.model.pixels), []
        if encode := trainable.encoder_ahead:
            data = [replace(batch, tokens=encode(batch.images)) for batch in data]
        for stage in experiment.solver.stages(trainable, experiment.recipe):
            if isinstance(stage, GradientStage) and stage.steps:
                terms.append(train(stage, data, replayed, STEPS - 2 if replayed else 1).flatten())
                assert not replayed or stage.replay.graphs == 1 + ("brando" in objective)
        return torch.cat(terms), state(trainable) - first

    (terms, moved), (usual_terms, usually_moved) = outcome(True), outcome(False)
    if SIMULATOR:
        assert torch.equal(terms, usual_terms)
        assert torch.equal(moved, usually_moved)
    else:  # a card adds in no fixed order, and training magnifies that
        assert (terms - usual_terms).norm() < 0.05 * usual_terms.norm()
        assert (moved - usually_moved).norm() < 0.25 * usually_moved.norm()


@pytest.mark.parametrize(
    ("solver", "objective"),
    [
        *product(["dio"], OBJECTIVES),
        *product([*BASELINES, "blind"], ["choice"]),
        ("wren", "brando+diego+world"),
        *(
            pytest.param(*pair, marks=pytest.mark.exhaustive)
            for pair in [*product(BASELINES, OBJECTIVES[1:]), ("dio", "verifier")]
        ),
    ],
)
def test_every_network_replays_with_every_objective(solver, objective):
    assert_replays_as_it_steps(solver, objective, "pgm-neutral", **{"train.refine_from": 0})


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("solver", "objective"),
    [*product(["dio"], OBJECTIVES), *product(BASELINES, ["choice"]), ("predrnet", "world")],
)
def test_the_published_forms_replay(solver, objective):
    assert_replays_as_it_steps(solver, objective, "i-raven", "paper", **{"train.refine_from": 0})


@pytest.mark.parametrize("preset", ["quick", pytest.param("paper", marks=pytest.mark.exhaustive)])
def test_the_classifier_and_the_vaes_replay(preset):
    assert_replays_as_it_steps("svae-cmrb", "choice", "i-raven", preset, **{"solver.crops": 4})


@pytest.mark.parametrize("task", ["pgm-neutral", "i-raven"])
def test_venn_replays(task):
    assert_replays_as_it_steps("venn", "choice", task)


class Toy(Model):
    pixels, static = 20, True

    def __init__(self, flaw):
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(400, 8), nn.BatchNorm1d(8), nn.Dropout())
        self.score = nn.Linear(8, 1)
        self.register_buffer("level", torch.zeros(()))
        self.flaw, self.calls = flaw, 0

    def forward(self, panels):
        return self.flaw(self, self.score(self.hidden(panels[:, 8:].flatten(2)))[..., 0])


def counts_its_calls(model, scores):
    model.calls += 1
    return scores * (1 + model.calls * 1e-6)


def rebinds_a_buffer(model, scores):
    model.level = model.level + scores.detach().std()
    return scores


def toy_stage(flaw):
    torch.manual_seed(0)
    trainable = ModelWithObjectives(Toy(flaw), {}).to(CUDA)
    return trainable, GradientStage(trainable, Recipe(batch=2, warmup=0), "base", 100, 1e-3)


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        (lambda model, scores: scores * (1 + 9 * np.random.rand()), "differ in their loss_choice"),
        (counts_its_calls, "differ in their attributes"),
        (rebinds_a_buffer, "differ in their buffers"),
        (lambda model, scores: scores / float(scores.detach().std()), ""),
        (lambda model, scores: scores + torch.ones(8).to(scores.device), ""),
    ],
    ids=["numpy's random numbers", "a counter", "a new buffer", "a wait", "an upload"],
)
def test_a_step_that_replays_wrongly_or_not_at_all_loses_nothing(flaw, reason, capsys):
    data = batches("raven-center", Toy.pixels)
    (trainable, stage), (usual, usual_stage) = toy_stage(flaw), toy_stage(flaw)
    torch.testing.assert_close(train(stage, data, True), train(usual_stage, data, False))
    torch.testing.assert_close(state(trainable), state(usual))
    assert trainable.model.calls == usual.model.calls
    said = capsys.readouterr().err
    assert said.count("without CUDA graphs") == 1
    assert reason in said
    assert stage.replay.graphs == 0


def test_a_mistake_in_the_model_is_not_blamed_on_graphs(capsys):
    _, stage = toy_stage(lambda model, scores: scores @ scores)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied"):
        train(stage, batches("raven-center", Toy.pixels), True)
    assert not capsys.readouterr().err


def test_weights_that_are_frozen_after_the_recording_stay_still():
    trainable, stage = toy_stage(lambda model, scores: scores)
    data, weight = batches("raven-center", Toy.pixels), trainable.model.hidden[0].weight
    train(stage, data, True)
    before = weight.detach().clone()
    trainable.frozen = lambda phase, step, steps: [weight]
    train(stage, data, True)
    assert stage.replay.graphs == 2
    assert torch.equal(weight, before)

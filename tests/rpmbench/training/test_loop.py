from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rpmbench import Recipe, UserError
from rpmbench.api.plugin import PRESETS
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.training import ModelWithObjectives
from rpmbench.training.gradient import schedule
from rpmbench.training.loop import Loop
from rpmbench.training.sampler import BatchSampler, StageSamplers
from rpmbench.training.scoring import credit, score
from tests.rpmbench.training.test_sampler import CPU, TASK, Noise
from tests.toys import LinearModel


@dataclass
class Counting:
    """A stage with no gradients: it counts its steps in the model's bias."""

    trainable: ModelWithObjectives
    name: str
    steps: int
    loss: float = 1.0
    puzzles = None

    def step(self, batch, index):
        self.trainable.model.score.bias.data += 1
        return {f"loss_{self.name}": torch.tensor(self.loss)}


def counted(stages, accuracies, keeps_last=False):
    trainable = ModelWithObjectives(LinearModel(poison=False), {})
    trainable.keeps_last = keeps_last
    trainable.model.score.bias.data.zero_()
    stages = [Counting(trainable, *stage) for stage in stages]
    sampler = StageSamplers(
        [(stage.steps, None) for stage in stages],
        Noise(),
        TASK,
        Recipe(batch=1, augment=()),
        0,
        CPU,
    )
    loop = Loop(trainable, stages, sampler, iter(accuracies).__next__)
    loop.train(checkpoints=SimpleNamespace(latest=lambda: None, due=False))
    return trainable, loop.history


@cache
def validation_split(name, pixels):
    task = registry().tasks.find(name)
    return open_splits(task, task.settings, None, pixels)["val"]


def puzzles(task, pixels, device=CPU):
    return validation_split(task, pixels).take(np.arange(8), device)


def test_the_weights_are_the_last_stages_best_and_ties_go_to_the_later():
    trainable, history = counted([("first", 100), ("last", 400)], [0.9, 0.2, 0.5, 0.5, 0.3])
    assert trainable.model.score.bias.item() == history.chosen_step == 400
    assert [point["stage"] for point in history.points] == ["first"] + ["last"] * 4


def test_an_objective_can_ask_for_the_last_weights():
    assert counted([("only", 300)], [0.9, 0.5, 0.3], keeps_last=True)[1].chosen_step == 300


def test_a_nan_loss_stops_the_run_early():
    with pytest.raises(UserError, match="only loss became NaN by step 25"):
        counted([("only", 1_000, float("nan"))], [])


def test_ties_between_options_favour_no_position():
    scores = torch.tensor(
        [[0.0] * 8, [0.0] * 8, [2, 2, 1, 0, 0, 0, 0, 0], [2, 2, 1, 0, 0, 0, 0, 0]]
    )
    assert credit(scores, torch.tensor([0, 7, 1, 2])).tolist() == [0.125, 0.125, 0.5, 0]


def test_schedules():
    trapezoid = Recipe(warmup=10)
    assert [schedule(trapezoid, at, 100) for at in (0, 9, 50, 75)] == [0.1, 1, 1, 0.5]
    assert schedule(Recipe(warmup=0, schedule="exponential"), 100, 100) == pytest.approx(0.02)


def test_micro_batches_add_up_to_the_batch():
    def gradient(micro_batch):
        torch.manual_seed(0)
        trainable = ModelWithObjectives(LinearModel(poison=False), {})
        (stage,) = trainable.gradient_stages(Recipe(batch=8, micro_batch=micro_batch, clip=0))
        return stage.step(puzzles("raven-center", 20), 0), trainable.model.score.weight.grad

    torch.testing.assert_close(gradient(3), gradient(8))


def test_scores_come_from_the_panels_alone_and_scoring_changes_nothing():
    trainable = Experiment.named("dio", "brando+diego+world", "raven-lr", "quick", "own").build(0)

    def state():
        return {
            **trainable.state_dict(),
            **dict(trainable.named_buffers()),
            "rng": torch.get_rng_state(),
        }

    before = {name: value.clone() for name, value in state().items()}
    batch = puzzles("raven-lr", trainable.model.pixels)
    scores = score(trainable, [batch], torch.empty(0))["scores"]
    for labels in list(batch.tensors().values())[1:]:
        labels.zero_()
    assert np.array_equal(score(trainable, [batch], torch.empty(0))["scores"], scores)
    torch.testing.assert_close(state(), before, atol=0, rtol=0)
    assert trainable.training


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("task", ["i-raven", "pgm-neutral"])
def test_a_step_stays_on_its_device_and_never_reads_a_value_back(preset, task):
    meta = torch.device("meta")
    experiment = Experiment.named("dio", "diego", task, preset, "own")
    trainable = experiment.build(0).to(meta)
    pixels, recipe = trainable.model.pixels, Recipe(steps=1, batch=4)
    dataset = open_splits(experiment.task, experiment.task.settings, None, pixels)
    batch = BatchSampler(dataset["val"], experiment.task.info, recipe, 0, meta).batch(0)
    terms = trainable(batch, "base")
    sum(terms.values()).backward()
    assert list(terms) == ["choice", "rule"]
    assert all(weight.grad.device == meta for weight in trainable.parameters())


def test_scores_of_the_wrong_shape_are_refused_with_an_objective_too():
    trainable = Experiment.named("dio", "brando", "raven-lr", "quick", "own").build(0)
    reason = trainable.network.reason
    trainable.network.reason = lambda context, options: reason(context, options[:, :7])
    with pytest.raises(UserError, match=r"not \(8, 7\)"):
        score(trainable, [puzzles("raven-lr", 80)], torch.empty(0))

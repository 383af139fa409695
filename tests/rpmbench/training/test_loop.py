from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rpmbench import Recipe, UserError
from rpmbench.data import open_dataset
from rpmbench.experiment import Experiment
from rpmbench.interfaces import PRESETS
from rpmbench.registry import registry
from rpmbench.training import Feed, Feeds, Learner, Loop, descent_stages, score
from rpmbench.training.descent import schedule
from rpmbench.training.scoring import credit
from tests.toys import LinearModel

from .test_feed import CPU, TASK, Noise


@dataclass
class Counting:
    """A stage with no gradients: it counts its steps in the model's bias."""

    learner: Learner
    name: str
    steps: int
    loss: float = 1.0
    puzzles = None

    def step(self, batch, index):
        self.learner.model.score.bias.data += 1
        return {f"loss_{self.name}": torch.tensor(self.loss)}


def counted(stages, accuracies, keeps_last=False):
    learner = Learner(LinearModel(poison=False), {})
    learner.keeps_last = keeps_last
    learner.model.score.bias.data.zero_()
    stages = [Counting(learner, *stage) for stage in stages]
    feed = Feeds(
        [(one.steps, None) for one in stages], Noise(), TASK, Recipe(batch=1, augment=()), 0, CPU
    )
    loop = Loop(learner, stages, feed, iter(accuracies).__next__)
    loop.train(checkpoints=SimpleNamespace(latest=lambda: None, due=False))
    return learner, loop.history


@cache
def validation_split(name, pixels):
    task = registry().tasks.find(name)
    return open_dataset(task, task.settings, None, pixels).splits["val"]


def puzzles(task, pixels, device=CPU):
    return validation_split(task, pixels).take(np.arange(8), device)


def test_the_weights_are_the_last_stages_best_and_ties_go_to_the_later():
    learner, history = counted([("first", 100), ("last", 400)], [0.9, 0.2, 0.5, 0.5, 0.3])
    assert learner.model.score.bias.item() == history.chosen_step == 400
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
        learner = Learner(LinearModel(poison=False), {})
        (stage,) = descent_stages(learner, Recipe(batch=8, micro_batch=micro_batch, clip=0))
        return stage.step(puzzles("raven-center", 20), 0), learner.model.score.weight.grad

    torch.testing.assert_close(gradient(3), gradient(8))


def test_scores_come_from_the_panels_alone_and_scoring_changes_nothing():
    learner = Experiment.named("dio", "brando+diego+world", "raven-lr", "quick", "own").build(0)

    def state():
        return {
            **learner.state_dict(),
            **dict(learner.named_buffers()),
            "rng": torch.get_rng_state(),
        }

    before = {name: value.clone() for name, value in state().items()}
    batch = puzzles("raven-lr", learner.model.pixels)
    scores = score(learner, [batch], torch.empty(0))["scores"]
    for labels in list(batch.tensors().values())[1:]:
        labels.zero_()
    assert np.array_equal(score(learner, [batch], torch.empty(0))["scores"], scores)
    torch.testing.assert_close(state(), before, atol=0, rtol=0)
    assert learner.training


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("task", ["i-raven", "pgm-neutral"])
def test_a_step_stays_on_its_device_and_never_reads_a_value_back(preset, task):
    meta = torch.device("meta")
    experiment = Experiment.named("dio", "diego", task, preset, "own")
    learner = experiment.build(0).to(meta)
    pixels, recipe = learner.model.pixels, Recipe(steps=1, batch=4)
    dataset = open_dataset(experiment.task, experiment.task.settings, None, pixels)
    batch = Feed(dataset.splits["val"], experiment.task.info, recipe, 0, meta).batch(0)
    terms = learner(batch, "base")
    sum(terms.values()).backward()
    assert list(terms) == ["choice", "rule"]
    assert all(weight.grad.device == meta for weight in learner.parameters())


def test_scores_of_the_wrong_shape_are_refused_with_an_objective_too():
    learner = Experiment.named("dio", "brando", "raven-lr", "quick", "own").build(0)
    reason = learner.network.reason
    learner.network.reason = lambda context, options: reason(context, options[:, :7])
    with pytest.raises(UserError, match=r"not \(8, 7\)"):
        score(learner, [puzzles("raven-lr", 80)], torch.empty(0))

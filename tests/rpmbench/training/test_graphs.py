import pytest
import torch

from rpmbench import Recipe
from rpmbench.experiment import Experiment
from rpmbench.training import descent_stages

from .test_loop import puzzles


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_replayed_steps_equal_ordinary_ones(preset, precision):
    def losses(static):
        experiment = Experiment.named("dio", "diego", "raven-center", preset, "own")
        learner = experiment.with_settings({"solver.noise": 0}).build(0).cuda()
        learner.static, learner.precision = static, precision
        recipe = Recipe(steps=8, batch=4, micro_batch=2, optimiser="muon", lr=3e-4, warmup=8)
        (stage,) = descent_stages(learner, recipe)
        batch = puzzles("raven-center", 80, torch.device("cuda"))
        return [float(stage.step(batch[at % 5 : at % 5 + 4], at)["loss_rule"]) for at in range(8)]

    assert losses(static=True) == pytest.approx(losses(static=False), rel=0.02)

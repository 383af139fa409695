import pytest
import torch

from rpmbench import Recipe
from rpmbench.training import Learner, descent_stages
from tests.toys import LinearModel

from .test_loop import puzzles


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_replayed_steps_equal_ordinary_ones():
    def weights(static):
        torch.manual_seed(0)
        learner = Learner(LinearModel(poison=False), {}).cuda()
        learner.static = static
        (stage,) = descent_stages(learner, Recipe(steps=8, batch=4, micro_batch=2, warmup=2))
        batch = puzzles("raven-center", 20, torch.device("cuda"))
        for index in range(8):
            stage.step(batch[index % 5 : index % 5 + 4], index)
        return learner.model.score.weight

    torch.testing.assert_close(weights(static=True), weights(static=False))

import pytest
import torch
from torch import nn

from rpmbench import Recipe
from rpmbench.training.optimisers import Muon, optimisers


@pytest.mark.parametrize("name", ["adamw", "muon"])
def test_every_weight_has_one_optimiser_and_only_matrices_decay(name):
    weights = [
        nn.Parameter(torch.ones(shape)) for shape in [(9, 2, 3, 3), (9, 9), (1, 9), (9,), ()]
    ]
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
    recipe = Recipe(optimiser=name, weight_decay=0.5)
    for optimiser in optimisers(weights, recipe, torch.tensor(0.2), capturable=False):
        optimiser.step()
    assert [weight.mean().item() for weight in weights] == pytest.approx([0.9, 0.9, 0.9, 1, 1])


@pytest.mark.parametrize("shape", [(12, 20), (20, 12)])
def test_muon_follows_torchs_own(shape):
    torch.manual_seed(0)
    ours, theirs = (nn.Parameter(torch.zeros(shape)) for _ in range(2))
    pair = [
        Muon([ours], torch.tensor(0.1), weight_decay=0.3),
        torch.optim.Muon([theirs], 0.1, 0.3, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in pair:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()  # torch's is in bf16

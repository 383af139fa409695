"""The harness's source is in no run's id, so this test says when `HARNESS_VERSION` must rise.

If a change to the harness is meant to alter these figures, raise the version and pin the new ones.
The network has no random layers and no kinks, so processors differ only by rounding.
"""

import pytest
import torch
from torch import nn

from rpmbench.discovery.registry import registry
from rpmbench.hashing import HARNESS_VERSION
from tests.rpmbench.commands.test_run import run, tree
from tests.toys import Linear

# By version and optimiser: the mean training loss, and the spread of the test scores.
PINNED = {
    (1, "adamw"): (2.06281, 0.906482),
    (1, "muon"): (2.01947, 0.620178),
}
RECIPES = {
    "adamw": {"train.micro_batch": 4},
    "muon": {"train.schedule": "exponential", "train.clip": 0.1},
}
TOLERANCE = 2e-4


class Smooth(nn.Module):
    pixels = 12

    def __init__(self):
        super().__init__()
        self.see, self.relate = nn.Linear(144, 8), nn.Linear(64, 8)
        for weight in self.parameters():
            weight.data = (
                torch.arange(weight.numel()).view_as(weight).square().double().sin().float() / 4
            )

    def forward(self, panels):
        context, options = self.see(1 - panels.flatten(2)).tanh().split(8, dim=1)
        return (options * self.relate(context.flatten(1))[:, None]).sum(2)


@pytest.mark.parametrize("optimiser", RECIPES)
def test_training_is_as_it_was_in_this_version(store, monkeypatch, optimiser):
    solver = Linear()
    solver.build = lambda *_: Smooth()
    monkeypatch.setitem(registry().solvers.offers, "linear", [("test", solver)])
    recipe = {
        "train.optimiser": optimiser,
        "train.lr": 0.02,
        "train.warmup": 2,
        "train.weight_decay": 0.5,
    }
    options = {"set": recipe | RECIPES[optimiser], "precision": "fp32", "device": "cpu"}
    stored = tree(store, run(store, "linear", "choice", "i-raven-center", 8, **options))
    found = float(stored["curves"].loss_choice[-1]), float(stored["test"].scores.std())
    assert found == pytest.approx(PINNED[HARNESS_VERSION, optimiser], rel=TOLERANCE)

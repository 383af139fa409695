"""Small plugins, and settings that make a run take a moment."""

from dataclasses import dataclass

import torch
from torch import nn

from rpmbench import Objective, Recipe, Solver
from rpmbench.nn import Model, ObjectiveModule

TINY = {"task.train": 24, "task.val": 8, "task.test": 16, "train.batch": 8}


class LinearModel(Model):
    pixels = 20

    def __init__(self, poison):
        super().__init__()
        self.score = nn.Linear(400, 1)
        self.poison = poison

    def forward(self, panels):
        return self.score(panels[:, 8:].flatten(2))[..., 0] * (torch.nan if self.poison else 1)


@dataclass(frozen=True)
class LinearSettings:
    poison: bool = False


class Linear(Solver):
    """Gives scores and nothing else."""

    name = "linear"

    def preset(self, preset, task):
        return LinearSettings(), Recipe(steps=3, batch=8)

    def build(self, settings, task, needs):
        return LinearModel(settings.poison)


class ShrinkModule(ObjectiveModule):
    refines = True

    def losses(self, network, seen, phase):
        return {"shrink": seen.tokens.square().mean()} if phase == "refine" else {}


class Shrink(Objective):
    """Has a second phase."""

    name = "shrink"

    def build(self, settings, shape, task):
        return ShrinkModule()

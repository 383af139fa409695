"""Training and scoring, the same for every solver, objective, task and device."""

from .checkpoints import State
from .gradient import GradientStage, total_loss
from .loop import Stage
from .trainable import ModelWithObjectives

__all__ = ["GradientStage", "ModelWithObjectives", "Stage", "State", "total_loss"]

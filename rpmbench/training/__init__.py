"""Training and scoring, the same for every solver, objective, task and device."""

from .checkpoints import Checkpoints, State
from .gradient import GradientStage, gradient_stages
from .loop import History, Loop, Point, Stage
from .sampler import BatchSampler, StageSamplers
from .scoring import (
    Columns,
    batches,
    credit,
    score,
    score_split,
    unseen,
    validation_subset,
    watched_batches,
)
from .trainable import ModelWithObjectives

__all__ = [
    "BatchSampler",
    "Checkpoints",
    "Columns",
    "GradientStage",
    "History",
    "Loop",
    "ModelWithObjectives",
    "Point",
    "Stage",
    "StageSamplers",
    "State",
    "batches",
    "credit",
    "gradient_stages",
    "score",
    "score_split",
    "unseen",
    "validation_subset",
    "watched_batches",
]

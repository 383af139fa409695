"""Training and scoring, the same for every solver, objective, task and device."""

from .checkpoints import Checkpoints, State
from .descent import Descent, descent_stages
from .feed import Feed, Feeds
from .learner import Learner
from .loop import History, Loop, Point, Stage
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

__all__ = [
    "Checkpoints",
    "Columns",
    "Descent",
    "Feed",
    "Feeds",
    "History",
    "Learner",
    "Loop",
    "Point",
    "Stage",
    "State",
    "batches",
    "credit",
    "descent_stages",
    "score",
    "score_split",
    "unseen",
    "validation_subset",
    "watched_batches",
]

"""Training and scoring, the same for every solver, objective, task and device."""

from .checkpoints import Checkpoints, State
from .descent import Descent, descent_stages
from .feed import Feed
from .learner import Learner
from .loop import History, Loop, Stage
from .scoring import Columns, score, score_split, validation_subset

__all__ = [
    "Checkpoints",
    "Columns",
    "Descent",
    "Feed",
    "History",
    "Learner",
    "Loop",
    "Stage",
    "State",
    "descent_stages",
    "score",
    "score_split",
    "validation_subset",
]

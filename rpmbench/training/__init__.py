"""Training and scoring, the same for every solver, objective, task and device."""

from .descent import Descent, descent_stages
from .feed import Feed
from .learner import Learner
from .loop import History, Stage, train
from .scoring import Columns, score, score_split, validation_subset

__all__ = [
    "Columns",
    "Descent",
    "Feed",
    "History",
    "Learner",
    "Stage",
    "descent_stages",
    "score",
    "score_split",
    "train",
    "validation_subset",
]

"""The eight options of a puzzle, which is where the three datasets differ."""

import numpy as np

from .bisection import bisect
from .configurations import Configuration
from .edit_tree import edit_answer, grow_tree
from .edits import Options
from .matrices import Matrices
from .shapes import appearance

_METHODS = {"raven": edit_answer, "i-raven": bisect, "raven-fair": grow_tree}


def sample_options(
    rng: np.random.Generator, dataset: str, configuration: Configuration, matrices: Matrices
) -> Options:
    """The dataset's options, the answer first, drawn again if another of them looks like it."""
    options = _METHODS[dataset](rng, configuration, matrices)
    looks = appearance(configuration, options.panels)
    twinned = (looks[:, 1:] == looks[:, :1]).all((2, 3)).any(1)
    if twinned.any():
        again = sample_options(rng, dataset, configuration, matrices[twinned])
        options.panels[twinned], options.edits[twinned] = again
    return options

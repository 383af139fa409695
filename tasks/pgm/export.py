"""Writing a puzzle as the official files do."""

import numpy as np
from numpy.typing import NDArray

from ..npz import deflated
from .vocabulary import ATTRIBUTES, OBJECTS, RELATIONS

_WORDS = (*OBJECTS, *ATTRIBUTES, *RELATIONS)
_MOST_TRIPLES = 4


def npz(images: NDArray[np.uint8], answer: int, rules: NDArray[np.int8]) -> bytes:
    triples = [
        (OBJECTS[row], ATTRIBUTES[column], RELATIONS[rules[row, column] - 1])
        for row, column in np.argwhere(rules > 0)
    ]
    encoded = np.zeros((_MOST_TRIPLES, len(_WORDS)), np.int64)
    encoded[: len(triples)] = [[word in triple for word in _WORDS] for triple in triples]
    return deflated(
        # The official shape is false: the bytes are those of 16 panels, one after another.
        image=images.astype(np.int64).reshape(*images.shape[1:], len(images)),
        relation_structure_encoded=encoded,
        meta_target=encoded.max(axis=0),
        relation_structure=np.array(triples, np.bytes_),
        target=np.array(answer, np.int64),
    )

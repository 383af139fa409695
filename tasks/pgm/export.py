"""Writing a puzzle as the official files do."""

import io
import zipfile

import numpy as np
from numpy.typing import NDArray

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
    arrays = {
        # The official shape is false: the bytes are those of 16 panels, one after another.
        "image": images.astype(np.int64).reshape(*images.shape[1:], len(images)),
        "relation_structure_encoded": encoded,
        "meta_target": encoded.max(axis=0),
        "relation_structure": np.array(triples, np.bytes_),
        "target": np.array(answer, np.int64),
    }
    # As `np.savez_compressed`, which offers no quicker level of compression than its default.
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for key, array in arrays.items():
            with archive.open(f"{key}.npy", "w") as member:
                np.save(member, array)
    return buffer.getvalue()

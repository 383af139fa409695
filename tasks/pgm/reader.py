"""PGM's official files, and copies of them repacked as uint8."""

import re
from pathlib import PurePath
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rpmbench import Split
from rpmbench.data import Arrays, BadFileError, Entry, Puzzle, Reader

from .vocabulary import ARCHIVES, ATTRIBUTES, OBJECTS, RELATIONS

_FILE = re.compile(r"PGM_(.+)_(train|val|test)_(\d{1,18})\.npz")
_BITS = (*OBJECTS, *ATTRIBUTES, *RELATIONS)


class PgmReader(Reader):
    keys = ("image", "target", "relation_structure_encoded")

    def __init__(self, regime: str) -> None:
        self.dataset = ARCHIVES[regime]
        self.pattern = f"PGM_{self.dataset}_<split>_<number>.npz"

    def dataset_named(self, name: str) -> str | None:
        dotted = re.sub(r"[-_ ]", ".", name.lower())
        return next((archive for archive in ARCHIVES.values() if archive in dotted), None)

    def entry(self, path: PurePath) -> Entry | None:
        match = _FILE.fullmatch(path.name)
        if match is None or self.dataset_named(match[1]) != self.dataset:
            return None
        return Entry(cast(Split, match[2]), int(match[3]))

    def decode(self, arrays: Arrays) -> Puzzle:
        images = arrays["image"]
        if images.shape not in ((160, 160, 16), (16, 160, 160)):
            raise BadFileError(
                f"has an image of shape {images.shape}, not (160, 160, 16) or (16, 160, 160)"
            )
        triples = _triples(arrays["relation_structure_encoded"])
        spelt = arrays.get("relation_structure")
        if spelt is not None and spelt.astype(str).tolist() != triples:
            raise BadFileError("has a relation_structure that contradicts its encoded form")
        # The official shape is false: the bytes hold sixteen panels, one after another.
        puzzle = Puzzle(images.reshape(16, 160, 160), arrays["target"], _rules(triples))
        if _scrambled(puzzle.images[:2]):
            raise BadFileError(
                "has scrambled panels. Repack PGM with reshape, never with transpose"
            )
        return puzzle

    def advise(self, stray: PurePath) -> str:
        if stray.name.startswith("RAVEN_"):
            return "Those are RAVEN files, which need a raven, i-raven or raven-fair task."
        for regime, archive in ARCHIVES.items():
            if self.dataset_named(stray.name) == archive:
                return f"Those are of another regime: use --task pgm-{regime}."
        return ""


def _scrambled(panels: NDArray[Any]) -> bool:
    """In a true panel, three quarters or more of the ink has ink beneath it."""
    ink = panels < 250
    return bool(np.count_nonzero(ink[:, 1:] & ink[:, :-1]) < 0.55 * np.count_nonzero(ink))


def _triples(encoded: NDArray[Any]) -> list[list[str]]:
    if encoded.shape != (4, 12):
        raise BadFileError(
            f"has a relation_structure_encoded of shape {encoded.shape}, not (4, 12)"
        )
    rows = [row for row in encoded.tolist() if any(row)]
    return [[name for name, bit in zip(_BITS, row, strict=True) if bit] for row in rows]


def _rules(triples: list[list[str]]) -> NDArray[np.int8]:
    rules = np.zeros((len(OBJECTS), len(ATTRIBUTES)), np.int8)
    for triple in reversed(triples):  # were there two on one attribute, the first would stand
        try:
            thing, attribute, relation = triple
            rules[OBJECTS.index(thing), ATTRIBUTES.index(attribute)] = 1 + RELATIONS.index(relation)
        except ValueError:
            raise BadFileError(f"encodes the impossible rule {' '.join(triple)}") from None
    rules[~rules.any(axis=1)] = -1
    return rules

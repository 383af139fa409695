import json

import pytest

from .oracle import Puzzle


@pytest.fixture(scope="session")
def official(samples):
    """Official puzzles of the triple-pairs regime, as model-labelled symbols, by file name."""
    return {
        entry["file"]: Puzzle(entry["panels"], set(map(tuple, entry["triples"])), entry["target"])
        for entry in json.loads((samples / "pgm/decoded.json").read_text())
    }

"""Generated puzzles of the triple-pairs regime against official ones."""

from statistics import fmean

import numpy as np
import pytest

from . import oracle
from .helpers import puzzles

# Two options are valid in the first. The rest need more greys in a panel than there are lines.
FLAWED = [
    f"PGM_attr.rel.pairs_{name}.npz"
    for name in (
        *("test_101492", "test_145018", "test_95004"),
        *("val_4428", "val_11118", "val_12919", "val_18661"),
    )
]


def test_the_checker_picks_the_official_answer_unless_the_puzzle_is_flawed(official):
    assert len(official) > 200
    for name, puzzle in official.items():
        assert (puzzle.valid_options() == {puzzle.target}) == (name not in FLAWED), name


def share_down_columns(puzzle):
    clear = [ways for ways in map(puzzle.directions, puzzle.triples) if len(ways) == 1]
    return fmean(ways == ["columns"] for ways in clear) if clear else None


def mixes_directions(puzzle):
    ways = [puzzle.directions(triple) for triple in puzzle.triples]
    return ways[0] != ways[1] if [len(each) for each in ways] == [1, 1] else None


def is_fixed(attribute):
    def measure(puzzle):
        is_free = attribute not in {triple[:2] for triple in puzzle.triples}
        return puzzle.is_fixed(attribute) if is_free and any(puzzle.shown[attribute]) else None

    return measure


def values_under_logic(panels):
    def measure(puzzle):
        shown = [puzzle.shown[each[:2]] for each in puzzle.triples if each[2] in oracle.LOGIC]
        return fmean(len(values) for row in shown for values in row[panels]) if shown else None

    return measure


def triples_broken(puzzle):
    options = [puzzle.shown[triple[:2]][8:] for triple in puzzle.triples]
    broken = sum(values != row[puzzle.target] for row in options for values in row) / 7
    return broken if len(options) > 1 else None


# Each gives one number for a puzzle, or None if it does not apply.
MEASURES = {
    "one triple": lambda puzzle: len(puzzle.triples) == 1,
    "two triples": lambda puzzle: len(puzzle.triples) == 2,
    "three triples": lambda puzzle: len(puzzle.triples) == 3,
    "four triples": lambda puzzle: len(puzzle.triples) == 4,
    "a line triple": lambda puzzle: any(kind == "line" for kind, *_ in puzzle.triples),
    "triples down columns": share_down_columns,
    "two directions mixed": mixes_directions,
    **{f"{' '.join(name)} fixed": is_fixed(name) for name in oracle.POSSIBLE},
    "shapes per panel": lambda puzzle: fmean(len(panel["shapes"]) for panel in puzzle.panels),
    "panels without shapes": lambda puzzle: fmean(not panel["shapes"] for panel in puzzle.panels),
    "lines per panel": lambda puzzle: fmean(len(panel["lines"]) for panel in puzzle.panels),
    "panels with one line": lambda puzzle: fmean(len(each["lines"]) == 1 for each in puzzle.panels),
    "values in a logic context": values_under_logic(slice(8)),
    "values in a logic option": values_under_logic(slice(8, 16)),
    "triples broken by a wrong option": triples_broken,
    "vote, one triple": lambda puzzle: puzzle.vote() if len(puzzle.triples) == 1 else None,
    "vote, several triples": lambda puzzle: puzzle.vote() if len(puzzle.triples) > 1 else None,
    "vote for the rarest": lambda puzzle: puzzle.vote(min),
}


@pytest.fixture(scope="module")
def generated():
    return {split: puzzles("heldout-triple-pairs", 2000, split) for split in ("train", "test")}


@pytest.mark.parametrize("name", MEASURES)
def test_statistics_match_within_three_standard_errors(name, official, generated):
    def measured(puzzles):
        return [value for value in map(MEASURES[name], puzzles) if value is not None]

    compared = 0
    for split, ours in generated.items():
        real = measured(
            puzzle for file, puzzle in official.items() if ("_test_" in file) == (split == "test")
        )
        if real:
            ours = measured(ours)
            error = np.std(ours) * (1 / len(real) + 1 / len(ours)) ** 0.5
            assert np.mean(ours) == pytest.approx(np.mean(real), abs=3 * error), split
            compared += len(real)
    assert compared >= 50

from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from rpmbench.tasks.pgm import regimes, triples
from rpmbench.tasks.pgm.vocabulary import ARCHIVES, ATTRIBUTES, OBJECTS, RELATIONS

from . import oracle
from .helpers import SPLITS, puzzles

ORDERED = [("shape", "color"), ("shape", "size"), ("line", "color")]


def words(attribute, *relation):
    row, column = attribute.cell
    return OBJECTS[row], ATTRIBUTES[column], *(RELATIONS[each - 1] for each in relation)


def attributes(puzzle):
    return {triple[:2] for triple in puzzle.triples}


PAIRS = [{words(*triple) for triple in pair} for pair in regimes.KNOWN_PAIRS + regimes.CHOSEN_PAIRS]
SINGLES = {words(*triple) for triple in regimes.CHOSEN_TRIPLES}
ATTRIBUTE_PAIRS = [set(map(words, pair)) for pair in regimes.CHOSEN_ATTRIBUTE_PAIRS]
HAS_RESERVED = {
    "heldout-shape-color": lambda puzzle: ("shape", "color") in attributes(puzzle),
    "heldout-line-type": lambda puzzle: ("line", "type") in attributes(puzzle),
    "heldout-triples": lambda puzzle: bool(puzzle.triples & SINGLES),
    "heldout-triple-pairs": lambda puzzle: any(pair <= puzzle.triples for pair in PAIRS),
    "heldout-attribute-pairs": lambda puzzle: any(p <= attributes(puzzle) for p in ATTRIBUTE_PAIRS),
}
FOR_TRAINING = {"interpolation": {0, 2, 4, 6, 8}, "extrapolation": {0, 1, 2, 3, 4}}

few_examples = hypothesis_settings(max_examples=8)
any_settings = st.fixed_dictionaries(
    {"seed": st.integers(0, 2**32), "balanced": st.booleans(), "distractors": st.booleans()}
)


@pytest.mark.parametrize("regime", HAS_RESERVED)
@few_examples
@given(settings=any_settings)
def test_reserved_rules_are_in_every_test_puzzle_and_in_no_other(regime, settings):
    for split in SPLITS:
        for puzzle in puzzles(regime, 40, split, **settings):
            assert {triple for triple, _ in puzzle.apparent_rules()} == puzzle.triples
            assert HAS_RESERVED[regime](puzzle) == (split == "test")


@pytest.mark.parametrize("regime", FOR_TRAINING)
@few_examples
@given(settings=any_settings)
def test_reserved_values_fill_every_test_puzzle_and_are_in_no_other(regime, settings):
    seen = FOR_TRAINING[regime]
    for split in SPLITS:
        for puzzle in puzzles(regime, 40, split, **settings):
            assert attributes(puzzle) & set(ORDERED)
            shown = set().union(*(values for name in ORDERED for values in puzzle.shown[name]))
            assert shown.isdisjoint(seen) if split == "test" else shown <= seen


@pytest.mark.parametrize("split", SPLITS)
def test_neutral_reserves_nothing_and_rejections_do_not_skew_it(split):
    drawn = puzzles("neutral", 4000, split)
    assert set().union(*(puzzle.triples for puzzle in drawn)) == oracle.TRIPLES
    lengths = Counter(len(puzzle.triples) for puzzle in drawn)
    shares = [lengths[length] / len(drawn) for length in (1, 2, 3, 4)]
    assert shares == pytest.approx([0.63, 0.31, 0.05, 0.01], abs=0.025)
    alone = [triple for puzzle in drawn if len(puzzle.triples) == 1 for triple in puzzle.triples]
    assert sum(kind == "line" for kind, *_ in alone) / len(alone) == pytest.approx(0.5, abs=0.035)


def test_every_regime_has_an_archive():
    assert list(regimes.REGIMES) == list(ARCHIVES)


def test_29_triples_make_258_pairs():
    assert {words(*triple) for triple in triples.TRIPLES} == oracle.TRIPLES
    assert len(triples.TRIPLES) == 29
    assert sum(triples.compatible(*pair) for pair in combinations(triples.TRIPLES, 2)) == 258


def test_each_hold_out_occurs_in_its_test_split():
    drawn = puzzles("heldout-triple-pairs", 1500, "test")
    assert all(any(pair == puzzle.triples for puzzle in drawn) for pair in PAIRS)
    drawn = puzzles("heldout-attribute-pairs", 300, "test")
    assert all(any(pair == attributes(puzzle) for puzzle in drawn) for pair in ATTRIBUTE_PAIRS)
    assert {triple[:2] for triple in SINGLES} == set(oracle.POSSIBLE)
    assert SINGLES < oracle.TRIPLES


def test_the_reserved_pairs_divide_the_official_puzzles_as_their_splits_do(official):
    for name, puzzle in official.items():
        assert HAS_RESERVED["heldout-triple-pairs"](puzzle) == ("_test_" in name), name

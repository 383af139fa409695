import hashlib
import itertools

import numpy as np
import pytest

from rpmbench.tasks.pgm.generator import PgmGenerator
from rpmbench.tasks.pgm.vocabulary import ARCHIVES

from . import oracle
from .helpers import SPLITS, puzzles, sample

SETTINGS = [
    pytest.param({}, id="official"),
    pytest.param({"balanced": True}, id="balanced"),
    pytest.param({"distractors": False}, id="plain"),
    pytest.param({"balanced": True, "distractors": False}, id="balanced-plain"),
]


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("regime", ARCHIVES)
def test_exactly_one_option_is_valid_whether_or_not_the_rules_are_told(regime, settings):
    for split in "train", "test":
        for puzzle in puzzles(regime, 200, split, **settings):
            assert puzzle.valid_options() == {puzzle.target}
            apparent = puzzle.apparent_rules()
            assert {triple for triple, _ in apparent} == puzzle.triples
            assert set.intersection(*apparent.values()) == {puzzle.target}
            assert all(panel["lines"] for panel in puzzle.panels)


def test_the_symbols_have_the_documented_form():
    symbols = sample("neutral", 300)
    assert {key: array.shape for key, array in symbols.items()} == {
        "answer": (300,),
        "rules": (300, 2, 5),
        "columns": (300, 2, 5),
        "shapes": (300, 16, 9, 3),
        "lines": (300, 16, 6),
    }
    assert all(array.dtype == np.int8 for array in symbols.values())
    rules = symbols["rules"]
    assert np.array_equal((rules == -1).any(axis=2), (rules == -1).all(axis=2))
    assert np.array_equal((rules == -1).all(axis=2), ~(rules > 0).any(axis=2))


@pytest.mark.parametrize("count", [0, 1, 129])
def test_any_count_is_met_exactly(count):
    assert {len(array) for array in sample("extrapolation", count, "val").values()} == {count}


def test_the_recorded_direction_is_one_in_which_the_rule_holds():
    symbols = sample("neutral", 300)
    attributes = ["color", "number", "position", "size", "type"]
    for puzzle, columns in zip(oracle.read(symbols), symbols["columns"], strict=True):
        for triple in puzzle.triples:
            down = columns[["shape", "line"].index(triple[0]), attributes.index(triple[1])]
            assert ("columns" if down else "rows") in puzzle.directions(triple)


def test_without_distractors_free_attributes_stay_fixed():
    for puzzle in puzzles("neutral", 500, distractors=False):
        ruled = {triple[:2] for triple in puzzle.triples}
        layout = {("shape", "number"), ("shape", "position")}
        changing = ruled | layout if ruled & layout else ruled  # each of these moves the other
        assert {name for name in oracle.POSSIBLE if not puzzle.is_fixed(name)} <= changing


@pytest.mark.parametrize("regime", ["neutral", "extrapolation", "heldout-triple-pairs"])
@pytest.mark.parametrize("split", ["train", "test"])
def test_balanced_options_put_the_blind_vote_at_chance(regime, split):
    balanced = puzzles(regime, 2000, split, balanced=True)
    for pick in max, min:
        hits = [puzzle.vote(pick) for puzzle in balanced]
        assert np.mean(hits) == pytest.approx(1 / 8, abs=3 * np.std(hits) / len(hits) ** 0.5)


@pytest.mark.parametrize("balanced", [False, True])
def test_the_answer_is_in_every_place_equally_often(balanced):
    answers = sample("neutral", 4000, balanced=balanced)["answer"]
    assert np.bincount(answers) / 4000 == pytest.approx([1 / 8] * 8, abs=0.02)


@pytest.mark.parametrize(
    ("regime", "split", "other_regime"),
    [
        *(("extrapolation", split, "extrapolation") for split in SPLITS),
        ("heldout-shape-color", "train", "neutral"),
    ],
)
def test_splits_never_share_a_context(regime, split, other_regime):
    # Without distractors, contexts are few enough to recur: within a split, they do.
    def contexts(regime, split, seed):
        symbols = sample(regime, 2000, split, seed, distractors=False)
        pairs = zip(symbols["shapes"][:, :8], symbols["lines"][:, :8], strict=True)
        return {shapes.tobytes() + lines.tobytes() for shapes, lines in pairs}

    seen = contexts(regime, split, seed=0)
    assert {other for other in SPLITS if seen & contexts(other_regime, other, seed=1)} == {split}


def test_every_generator_has_its_own_name():
    settings = list(itertools.product(ARCHIVES, [False, True], [False, True]))
    assert len({PgmGenerator(*each).name for each in settings}) == len(settings)


def test_the_first_puzzles_never_change():
    digest = hashlib.sha256()
    for regime, balanced in itertools.product(ARCHIVES, [False, True]):
        for array in sample(regime, 32, "test", balanced=balanced).values():
            digest.update(array.tobytes())
    assert digest.hexdigest()[:16] == "2745a749991b2d77"

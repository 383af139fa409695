import math
from itertools import product

import pytest
import torch
import torch.nn.functional as F

from rpmbench import Rules
from rpmbench.data import Batch
from rpmbench.nn import Pass, Reading, TokenShape
from rpmbench.plugins.diego.module import DiegoModule
from rpmbench.plugins.diego.settings import DiegoSettings
from rpmbench.plugins.diego.verifier import VerifierModule
from rpmbench.tasks.raven.vocabulary import RULES as RAVEN

RULES = Rules(("left", "right"), {"a": ("x", "y"), "b": ("x", "y", "z")})
CLASSES = list(product(range(2), range(3)))
LABELS = torch.tensor([[[1, 2], [0, 1]], [[0, 0], [-1, -1]], [[-1, -1], [1, 0]]])
ANSWERS = torch.tensor([5, 0, 7])


def module(dictionary, patterns=3, width=4, rules=RULES):
    torch.manual_seed(0)
    return DiegoModule(DiegoSettings(dictionary), TokenShape(1, 1, patterns, width), rules)


def seen(patterns):
    batch = Batch(torch.empty(3), ANSWERS, LABELS, torch.empty(3), torch.empty(3))
    return Pass(batch, torch.empty(3), Reading(torch.empty(3, 8), patterns))


def logits(form, dictionary, pattern):
    """One for each whole class, worked out a class at a time."""
    if form == "factored":
        parts = dictionary.vectors(pattern)
        return torch.stack([parts[a] + parts[2 + b] for a, b in CLASSES])
    vectors = dictionary.vectors
    entries = vectors if form == "free" else [vectors[a] + vectors[2 + b] for a, b in CLASSES]
    return torch.stack([F.cosine_similarity(pattern, entry, dim=0) / 0.1 for entry in entries])


@pytest.mark.parametrize("form", ["free", "summed", "factored"])
def test_the_loss_is_the_mean_cross_entropy_of_the_answers_labelled_slots(form):
    diego, patterns = module(form), torch.randn(3, 8, 3, 4)
    losses, hits = [], torch.full((3, 2), math.nan)
    for puzzle, slot in [(0, 0), (0, 1), (1, 0), (2, 1)]:
        scores = logits(form, diego.dictionary, patterns[puzzle, ANSWERS[puzzle], slot])
        true = CLASSES.index(tuple(LABELS[puzzle, slot].tolist()))
        losses.append(-scores.log_softmax(0)[true].item())
        hits[puzzle, slot] = scores.argmax() == true
    loss = diego.losses(None, seen(patterns), "base")["rule"]
    assert loss.item() == pytest.approx(sum(losses) / 4, rel=1e-5)
    metrics = torch.stack(list(diego.metrics(seen(patterns)).values()), dim=1)
    torch.testing.assert_close(metrics, hits, equal_nan=True)


def test_rule_accuracy_is_reported_for_each_slot():
    diego, patterns = module("free"), torch.zeros(3, 8, 3, 4)
    entries = diego.dictionary.vectors.detach()
    patterns[0, 5, :2] = entries[[5, 0]]  # right, wrong
    patterns[1, 0, 0], patterns[2, 7, 1] = entries[0], entries[3]  # both right
    metrics = diego.metrics(seen(patterns))
    assert {name: values.nanmean().item() for name, values in metrics.items()} == {
        "rule_accuracy_left": 1.0,
        "rule_accuracy_right": 0.5,
    }


def test_ravens_dictionary_has_336_classes():
    assert module("free", width=128, rules=RAVEN).dictionary.vectors.shape == (336, 128)


def test_one_pattern_can_serve_two_rule_slots():
    patterns = torch.randn(3, 8, 1, 4, requires_grad=True)
    module("free", patterns=1).losses(None, seen(patterns), "base")["rule"].backward()
    assert patterns.grad.abs().sum((2, 3)).nonzero().tolist() == [[0, 5], [1, 0], [2, 7]]


def test_the_verifier_is_also_taught_to_refuse_each_wrong_option():
    torch.manual_seed(0)
    verifier = VerifierModule(DiegoSettings("factored"), TokenShape(1, 1, 2, 4), RULES)
    patterns, refusals, accepted = torch.randn(3, 8, 2, 4), [], torch.ones(3, 8, dtype=torch.bool)
    for puzzle, option in product(range(3), range(8)):
        chance = 1.0
        for slot, label in enumerate(LABELS[puzzle].tolist()):
            logits = verifier.dictionary.vectors(patterns[puzzle, option, slot]).split([3, 4])
            for own, value in zip(logits, label, strict=True) if label[0] >= 0 else ():
                chance *= own.softmax(0)[value].item()
                accepted[puzzle, option] &= own.argmax() == value
        refusals += [-math.log(1 - chance)] if option != ANSWERS[puzzle] else []
    loss = verifier.losses(None, seen(patterns), "base")["refusal"]
    assert loss.item() == pytest.approx(sum(refusals) / 21, rel=1e-4)
    assert torch.equal(verifier.accepts(seen(patterns).reading, LABELS), accepted)
    assert accepted.any()

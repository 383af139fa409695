"""Generated puzzles against histograms of the official generators' output."""

import json

import numpy as np
import pytest

from rpmbench.tasks.raven import matrices, rules
from rpmbench.tasks.raven.generator import RavenGenerator
from rpmbench.tasks.raven.vocabulary import FOLDERS

from . import measures
from .official import ARCHIVES, SLOTS, from_symbols

# There are hundreds of histograms, and the reference is itself a sample.
THRESHOLD = 1e-5


@pytest.fixture(scope="module")
def statistics(samples):
    return json.loads((samples / "raven/statistics.json").read_text())


def generate(dataset, configuration, count):
    symbols = RavenGenerator(dataset, configuration).sample(
        np.random.default_rng(0), count, "train"
    )
    return from_symbols(symbols, configuration)


def mismatches(ours, official):
    return {key: p for key, p in measures.p_values(ours, official).items() if p < THRESHOLD}


def context_mismatches(statistics, configuration):
    official = statistics["context"][FOLDERS[configuration]]
    ours = measures.context_histograms(generate("i-raven", configuration, official["n"]))
    return mismatches(ours, measures.official_context_histograms(official))


def test_contexts_follow_the_official_distribution(statistics, configuration):
    assert not context_mismatches(statistics, configuration)


def test_options_follow_the_official_distribution(statistics, dataset, configuration):
    official = statistics["answers"][ARCHIVES[dataset]][FOLDERS[configuration]]
    ours = measures.answer_histograms(generate(dataset, configuration, official["n"]))
    expected = measures.official_answer_histograms(official, len(SLOTS[configuration]))
    assert not mismatches(ours, expected)
    for solver in measures.BLIND_SOLVERS:
        accuracy = official[solver]["accuracy"]
        assert measures.accuracy(ours[solver]) == pytest.approx(accuracy, abs=0.05)


def test_wrong_chances_of_rules_are_caught(statistics, monkeypatch):
    def equally_likely(component, factor):
        return rules.feasible_rules(component, factor)[0], None

    monkeypatch.setattr(matrices, "feasible_rules", equally_likely)
    assert (0, "rule", 1) in context_mismatches(statistics, "center")


def test_wrong_levels_under_the_right_rules_are_caught(statistics, monkeypatch):
    def lowest_start(rule, rng, *shape):
        return np.full(shape, rule.starts.start)

    monkeypatch.setattr(rules.Rule, "_start", lowest_start)
    assert (0, "color", 0) in context_mismatches(statistics, "center")


@pytest.mark.parametrize("other", ["raven", "i-raven"])
def test_another_datasets_options_are_caught(statistics, other):
    official = statistics["answers"]["RAVEN-FAIR"][FOLDERS["2x2"]]
    ours = measures.answer_histograms(generate(other, "2x2", official["n"]))
    caught = mismatches(ours, measures.official_answer_histograms(official, 1))
    assert {"blind_modal", "blind_agreement", "features_changed"} <= caught.keys()

"""The measures of the official `statistics.json`, as histograms keyed by what they count."""

from collections import Counter, defaultdict

from scipy.stats import chi2_contingency

from .checker import fitting_options
from .official import Entity

FEATURES = ("number", "position", "type", "size", "color")
BLIND_SOLVERS = {
    "blind_modal": lambda count, most: count == most,
    "blind_agreement": lambda count, most: count,
}


def context_histograms(puzzles):
    seen = defaultdict(list)
    for puzzle in puzzles:
        for index, component in enumerate(puzzle.components):
            seen[index, "uniformity"].append(component.uniformity)
            for slot, rule in enumerate(component.rules):
                seen[index, "rule", slot].append((*rule[:2], rule.parameter or None))
            for place, panel in enumerate(component.panels[:8]):
                seen[index, "number", place].append(len(panel))
                seen[index, "lowest_slot", place].append(min(panel))
                shown = zip(*(panel[slot] for slot in sorted(panel)), strict=True)
                for field, levels in zip(Entity._fields, shown, strict=True):
                    seen[index, field, place].append(levels[0])
                    seen[index, f"distinct_{field}", place].append(len(set(levels)))
    return {key: Counter(values) for key, values in seen.items()}


def official_context_histograms(statistics):
    histograms = defaultdict(Counter)
    for rule in statistics["rules"]:
        value = rule["name"], rule["attribute"], rule["parameter"]
        histograms[rule["component"], "rule", rule["slot"]][value] = rule["count"]
    for index, component in enumerate(statistics["components"]):
        histograms[index, "uniformity"] = _counter(component["uniformity"])
        for name, panels in component["by_panel"].items():
            for place, counts in enumerate(panels):
                histograms[index, name, place] = _counter(counts)
    return histograms


def answer_histograms(puzzles):
    histograms = defaultdict(Counter)
    for puzzle in puzzles:
        features, answer = _features(puzzle), puzzle.answer
        histograms["target"][answer] += 1
        histograms["satisfying_true_rules"][len(fitting_options(puzzle))] += 1
        first_wrong = int(answer == 0)
        changed = {name: values[first_wrong] != values[answer] for name, values in features.items()}
        histograms["features_changed"][sum(changed.values())] += 1
        for name, differs in changed.items():
            histograms[name][differs] += 1
        counts = [[values.count(value) for value in values] for values in features.values()]
        for name, points in BLIND_SOLVERS.items():
            table = [[points(count, max(row)) for count in row] for row in counts]
            scores = [sum(column) for column in zip(*table, strict=True)]
            ties = scores.count(max(scores))
            histograms[name][ties if scores[answer] == max(scores) else 0] += 1
    return histograms


def official_answer_histograms(statistics, components):
    first_wrong = statistics["first_distractor"]
    histograms = {
        "target": _counter(statistics["target"]),
        "satisfying_true_rules": _counter(statistics["satisfying_true_rules"]["histogram"]),
        "features_changed": _counter(first_wrong["features_changed"]),
        **{name: _counter(statistics[name]["tie_histogram"]) for name in BLIND_SOLVERS},
    }
    for name in (f"{index}.{feature}" for index in range(components) for feature in FEATURES):
        changed = first_wrong["changed"].get(name, 0)
        histograms[name] = Counter({True: changed, False: statistics["n"] - changed})
    return histograms


def accuracy(ties):
    """A blind solver's mean credit, from how many options tie with the answer (0 for a miss)."""
    return sum(count / tied for tied, count in ties.items() if tied) / ties.total()


def p_values(ours, official):
    assert ours.keys() == official.keys()
    return {key: _p_value(ours[key], official[key]) for key in ours}


def _p_value(first, second):
    """Two-sample chi-square, with rare bins merged until each expects five in both samples."""
    least = 5 * (first + second).total() / min(first.total(), second.total())
    bins = [(first[value], second[value]) for value in first + second]
    while len(bins) > 1 and sum(min(bins, key=sum)) < least:
        (a, b), (c, d), *rest = sorted(bins, key=sum)
        bins = [(a + c, b + d), *rest]
    return chi2_contingency(bins).pvalue if len(bins) > 1 else 1.0


def _features(puzzle):
    """The value of each feature in each option."""
    features = {}
    for index, component in enumerate(puzzle.components):
        options = component.panels[8:]
        features[f"{index}.number"] = [len(option) for option in options]
        features[f"{index}.position"] = [set(option) for option in options]
        for field in FEATURES[2:]:
            features[f"{index}.{field}"] = [
                {getattr(entity, field) for entity in option.values()} for option in options
            ]
    return features


def _counter(counts):
    return Counter(dict(enumerate(counts)))

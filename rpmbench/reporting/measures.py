"""What a table can show of one result, and how sure one can be of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import sqrt

from ..errors import UserError
from ..result import Generation, Result, Summary
from ..settings import spell

METRICS = {
    "accuracy": "Accuracy, %",
    "val": "Validation accuracy, %",
    "rule": "Rule accuracy, %",
    "generation": "Drawn answers that the symbolic judge accepts, %",
    "verifier": "Drawn answers that the verifier accepts, %",
    "time": "Time, seconds",
}
BREAKDOWNS = ("configuration", "rule", "component")
WHOLE = "all"  # the group of every puzzle
Z = 1.959964  # for 95%

Measure = tuple[float, int | None]  # a value, and the number of trials if it is a share of them
Drawings = Mapping[str, list[Generation]]  # by run


def conditions(
    results: Sequence[Result], summaries: Sequence[Summary], metric: str
) -> dict[str, tuple[list[Result], Drawings]]:
    """Under a note for each: times differ by machine, and verdicts by verifier."""
    found: dict[str, tuple[list[Result], dict[str, list[Generation]]]] = defaultdict(
        lambda: ([], defaultdict(list))
    )
    for result in results if metric != "verifier" else ():
        machine = "on {processes} × {hardware}, {precision}".format(**result.environment)
        found[machine if metric == "time" else ""][0].append(result)
    wanted = {one.id for one in results}
    runs = {one.id: one for one in summaries if isinstance(one, Result)}
    for one in summaries:
        if isinstance(one, Generation) and one.run in wanted:
            if metric == "generation":
                found[""][1][one.run].append(one)
            elif metric == "verifier" and one.verifier:
                own, drawings = found[_verifier(runs.get(one.verifier), one)]
                own += [] if one.run in drawings else [runs[one.run]]
                drawings[one.run].append(one)
    return dict(found)


def _verifier(run: Result | None, generation: Generation) -> str:
    if run is None:
        return f"judged by {generation.verifier}"
    changes = (f"{key}={spell(value)}" for key, value in run.changed.items())
    elsewhere = [f"on {run.task}"] if run.task != generation.task else []
    return " ".join(
        [f"judged by {run.solver} with {run.objective}, {run.preset}", *elsewhere, *changes]
    )


def measures(result: Result, metric: str, by: str | None, drawings: Drawings) -> dict[str, Measure]:
    """For each group that the result has this metric for."""
    if metric in ("accuracy", "rule"):
        groups = {**(result.breakdown[by] if by in BREAKDOWNS else {}), **result.breakdown[WHOLE]}
        name = "accuracy" if metric == "accuracy" else "rule_accuracy"
        slots = groups.keys() - {WHOLE} if (metric, by) == ("rule", "component") else ()
        names = {group: f"{name}_{group}" if group in slots else name for group in groups}
        found = {group: _pooled(own, names[group]) for group, own in groups.items()}
        return {group: measure for group, measure in found.items() if measure}
    if by in BREAKDOWNS:
        raise UserError(f"--by {by} goes with --metric accuracy or rule, not {metric}.")
    if result.is_evaluation:
        return {}
    if metric == "val":
        return {WHOLE: (result.val_accuracy, result.val_n)}
    if metric == "time":
        return {WHOLE: (result.seconds, None)}
    field = "symbolic_accuracy" if metric == "generation" else "verifier_accuracy"
    sampled = [
        one
        for one in drawings.get(result.id, ())
        if not one.greedy and getattr(one, field) is not None
    ]
    fullest = max(sampled, key=lambda one: (one.n, one.finished), default=None)
    return {WHOLE: (getattr(fullest, field), fullest.n)} if fullest else {}


def _pooled(own: Mapping[str, list[float]], name: str) -> Measure | None:
    """A metric that is kept for each slot, as `<name>_<slot>`, is pooled over them."""
    parts = [own[name]] if name in own else [own[key] for key in own if key.startswith(f"{name}_")]
    trials = sum(count for _, count in parts)
    return (sum(mean * count for mean, count in parts) / trials, int(trials)) if trials else None


def wilson(share: float, trials: int) -> tuple[float, float]:
    """The 95% interval of a binomial share."""
    centre, weight = share + Z**2 / (2 * trials), 1 + Z**2 / trials
    reach = Z * sqrt(max(0, share * (1 - share)) / trials + Z**2 / (4 * trials**2))
    return max(0, (centre - reach) / weight), min(1, (centre + reach) / weight)

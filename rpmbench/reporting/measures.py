"""What a table can show of one result, and how sure one can be of it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import sqrt
from statistics import fmean

from ..errors import UserError
from ..store.summaries import WHOLE, Generation, Result, Summary
from .seed_groups import gather

METRICS = {
    "accuracy": "Accuracy, %",
    "val": "Validation accuracy, %",
    "rule": "Rule accuracy, %",
    "generation": "Drawn answers that the symbolic judge accepts, %",
    "verifier": "Drawn answers that the verifier accepts, %",
    "time": "Time, seconds",
}
JUDGES = {"generation": "symbolic", "verifier": "verifier"}  # by metric
BREAKDOWNS = ("configuration", "rule", "component")
Z = 1.959964  # for 95%

Measure = tuple[float, int | None]  # a value, and the number of trials if it is a share of them
Drawings = Mapping[str, list[Generation]]  # by run


def conditions(
    results: Sequence[Result], summaries: Sequence[Summary], metric: str
) -> dict[str, tuple[list[Result], Drawings]]:
    """Under a note for each: times differ by machine, and verdicts by verifier."""
    found: dict[str, tuple[list[Result], Drawings]] = defaultdict(lambda: ([], defaultdict(list)))
    for result in results if metric != "verifier" else ():
        machine = "on {processes} × {hardware}, {precision}".format(**result.environment)
        found[machine if metric == "time" else ""][0].append(result)
    wanted = {result.id for result in results}
    runs = {summary.id: summary for summary in summaries if isinstance(summary, Result)}
    drawn = [item for item in summaries if isinstance(item, Generation) and item.run in wanted]
    if metric == "generation":
        for generation in drawn:
            found[""][1][generation.run].append(generation)
    elif metric == "verifier":
        for generation, judge in _by_verifier(drawn, runs):
            own, drawings = found[judge]
            own += [] if generation.run in drawings else [runs[generation.run]]
            drawings[generation.run].append(generation)
    return dict(found)


def _by_verifier(
    generations: Sequence[Generation], runs: Mapping[str, Result]
) -> Iterator[tuple[Generation, str]]:
    """Each that has a verifier, with a note that is the same only for seeds of that verifier."""
    judges = {id: runs[id] for drawn in generations if (id := drawn.verifier) and id in runs}
    names = {run.id: seeds.name for seeds in gather(judges.values()) for run in seeds.results}
    for generation in generations:
        if generation.verifier in names:
            task = judges[generation.verifier].task
            elsewhere = "" if task == generation.task else f"; on {task}"
            yield generation, f"judged by {names[generation.verifier]}{elsewhere}"
        elif generation.verifier:
            yield generation, f"judged by {generation.verifier}"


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
    judge = JUDGES[metric]
    fullest = _fullest(result, judge, drawings)
    return {WHOLE: (getattr(fullest, f"{judge}_accuracy"), fullest.n)} if fullest else {}


def caveats(results: Sequence[Result], metric: str, drawings: Drawings) -> Iterator[str]:
    """What a reader must know of the figure for these seeds."""
    if metric == "time":
        yield from ["without the time to train its initial weights"] if results[0].init else []
        return
    left_out = [result.val_left_out if metric == "val" else result.left_out for result in results]
    if metric in JUDGES:
        fullest = (_fullest(result, JUDGES[metric], drawings) for result in results)
        generations = list(filter(None, fullest))
        left_out = [generation.left_out for generation in generations]
    if metric == "verifier":
        controls = [generation.controls["verifier"] for generation in generations]
        true, wrong = (fmean(shares[name] for shares in controls) for name in ("answer", "wrong"))
        yield f"the verifier accepts {true:.1%} of true answers and {wrong:.1%} of wrong options"
    if most := max(left_out):
        up_to = "up to " * (min(left_out) < most)
        yield f"without {up_to}{most:,} puzzles that it had trained on"
    yield from dict.fromkeys(warning for result in results for warning in result.warnings)


def _fullest(result: Result, judge: str, drawings: Drawings) -> Generation | None:
    own = drawings.get(result.id, ())
    sampled = (drawn for drawn in own if not drawn.greedy and judge in drawn.controls)
    return max(sampled, key=lambda drawn: (drawn.n, drawn.finished), default=None)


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

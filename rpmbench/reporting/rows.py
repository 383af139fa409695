"""The figures of a table, one to a row, before they are laid out."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from statistics import fmean

from .measures import BREAKDOWNS, Drawings, caveats, measures, wilson
from .seed_groups import SeedGroup, data_label, task_label

MEAN = "mean of tasks"


@dataclass(frozen=True)
class Row:
    solver: str
    objective: str
    task: str  # "A → B" for a run on A that was scored on B
    group: str | None  # the configuration, rule, component or setting's value, with `by`
    data: str  # what was scored: "generated" or "files"; or "published" for another's figure
    metric: str
    value: float  # the mean over seeds; a share from 0 to 1, or seconds
    accuracy: float | None = None  # whatever the metric is; None for a published figure
    deviation: float | None = None  # the sample standard deviation of the seeds' values
    interval: tuple[float, float] | None = None  # 95% binomial, for a single seed
    seeds: int = 0
    n: int | None = None
    val_accuracy: float | None = None
    train_data: str = ""
    preset: str = ""
    supervision: str = ""
    split: str = "test"
    notes: list[str] = field(default_factory=list)  # all that sets it apart
    chosen: str | None = None  # what `select` picked
    caveats: list[str] = field(default_factory=list)  # of this figure alone
    source: str | None = None  # of a published figure
    values: dict[int, float] = field(default_factory=dict)  # by seed
    ids: list[str] = field(default_factory=list)

    @property
    def line(self) -> tuple[str, ...]:
        """What it shares with the other figures on its line of a table."""
        data = data_label(self.train_data or self.data, self.data)
        names = (self.solver, self.objective, self.supervision, self.preset, data)
        return (*names, "; ".join([*filter(None, [self.source]), *self.notes]))


def rows_of(
    seeds: SeedGroup,
    metric: str,
    by: str | None,
    drawings: Drawings,
    choices: Mapping[str, str | None],
) -> Iterator[Row]:
    measured = [(run, measures(run, metric, by, drawings)) for run in seeds.results]
    first = seeds.first
    for group in dict.fromkeys(group for _, own in measured for group in own):
        results = [run for run, own in measured if group in own]
        values = {run.seed: own[group][0] for run, own in measured if group in own}
        trials = min((own[group][1] or 0 for _, own in measured if group in own), default=0)
        mean, validation = fmean(values.values()), fmean(run.val_accuracy for run in results)
        yield Row(
            solver=first.solver,
            objective=first.objective,
            task=task_label(first),
            group=group if by in BREAKDOWNS else seeds.setting,
            data=first.data,
            metric=metric,
            value=mean,
            accuracy=mean if metric == "accuracy" else fmean(run.accuracy for run in results),
            deviation=_deviation(values.values()),
            interval=wilson(mean, trials) if trials and len(values) == 1 else None,
            seeds=len(values),
            n=trials or first.n,
            val_accuracy=None if first.is_evaluation else validation,
            train_data=first.train_data,
            preset=first.preset,
            supervision=first.supervision,
            split="val" if metric == "val" else first.split,
            notes=list(seeds.notes),
            chosen=choices.get(first.run),
            caveats=[*seeds.caveats, *caveats(results, metric, drawings)],
            values=values,
            ids=[run.id for run in results],
        )


def task_means(rows: Sequence[Row]) -> Iterator[Row]:
    """For each line that has every task: each seed's mean over them, for the seeds in common."""
    rows = [row for row in rows if row.val_accuracy is not None] or rows  # runs, before transfers
    tasks = {row.task for row in rows}
    about = f"the mean of {', '.join(sorted(tasks))}"
    lines: dict[object, list[Row]] = defaultdict(list)
    for row in rows:
        lines[row.line, row.group].append(row)
    for own in lines.values():
        seeds = sorted(set.intersection(*(set(row.values) for row in own)))
        if seeds and len(own) == len(tasks):
            values = {seed: fmean(row.values[seed] for row in own) for seed in seeds}
            mean = fmean(values.values())
            partial = any(len(row.values) > len(seeds) for row in own)
            only = [f"with only the seeds that all have: {', '.join(map(str, seeds))}"] * partial
            inherited = dict.fromkeys(caveat for row in own for caveat in row.caveats)
            yield replace(
                own[0],
                task=MEAN,
                value=mean,
                accuracy=mean if own[0].metric == "accuracy" else None,
                deviation=_deviation(values.values()),
                interval=None,
                seeds=len(seeds),
                n=sum(row.n or 0 for row in own),
                val_accuracy=None,
                chosen=None,
                caveats=[about, *only, *(f"in part: {caveat}" for caveat in inherited)],
                values=values,
                ids=[id for row in own for id in row.ids],
            )


def _deviation(values: Collection[float]) -> float | None:
    """`statistics.stdev` computes in fractions, which is slow for a large table."""
    mean, freedom = fmean(values), len(values) - 1
    return sqrt(sum((value - mean) ** 2 for value in values) / freedom) if freedom else None

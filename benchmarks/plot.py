"""Plot validation accuracy against time: `python benchmarks/plot.py STORE --out FILE.svg`."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
from matplotlib.ticker import PercentFormatter, ScalarFormatter

from rpmbench import Result
from rpmbench.store import Store

Curves = dict[str, dict[str, list[tuple[float, float]]]]  # by task, and then by label


def read(store: Store, others: Path | None) -> Curves:
    curves: Curves = defaultdict(lambda: defaultdict(list))
    for run in store.summaries():
        if isinstance(run, Result) and run.seed == 0 and not run.is_evaluation:
            points = store.load(run.id, "curves")
            changes = "".join(f", {key}={value}" for key, value in run.changed.items())
            label = f"{run.solver} + {run.objective}, {run.preset}{changes}"
            if label in curves[run.task]:
                label += f", {run.id}"
            curves[run.task][label] += zip(
                points.seconds.values, points.val_accuracy.values, strict=True
            )
    for row in csv.DictReader(others.read_text().splitlines() if others else []):
        curves[row["task"]][row["label"]].append((float(row["seconds"]), float(row["accuracy"])))
    return curves


def draw(curves: Curves, out: Path) -> None:
    size = (4 * len(curves), 4.2)
    figure, (axes,) = plt.subplots(
        1, len(curves), figsize=size, sharex=True, sharey=True, squeeze=False
    )
    for plot, task in zip(axes, sorted(curves), strict=True):
        for label, points in sorted(curves[task].items(), reverse=True):
            plot.plot(*zip(*points, strict=True), ".-", label=label)
        plot.axhline(1 / 8, color="grey", linestyle=":")
        plot.set(title=task, xlabel="seconds of training", xscale="log", ylim=(0, 1))
        plot.xaxis.set_major_formatter(ScalarFormatter())
        plot.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), frameon=False)
    axes[0].set_ylabel("validation accuracy")
    axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    figure.savefig(out, bbox_inches="tight")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Store, help="its runs with seed 0 are drawn")
    parser.add_argument("--others", type=Path, help="a CSV of task, label, seconds and accuracy")
    parser.add_argument("--out", type=Path, required=True)
    asked = parser.parse_args()
    draw(read(asked.store, asked.others), asked.out)

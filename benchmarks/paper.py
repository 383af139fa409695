"""Training speed and memory of the published DIO on a CPU: `python benchmarks/paper.py`.

It has the shape of the authors' code, L = 2, and takes whole steps on one batch. Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import time

import numpy as np
from tabulate import tabulate

from rpmbench import devices
from rpmbench.data import open_dataset
from rpmbench.experiment import Experiment

WARM_UP = 3  # steps


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


def measure(precision: str, size: int, seconds: float) -> dict[str, object]:
    cpu = devices.choose("cpu")
    experiment = Experiment.named("dio", "choice", "pgm-neutral", "paper", "own")
    experiment = experiment.with_settings({"solver.slots": 2, "train.micro_batch": size})
    learner = experiment.build(seed=0)
    learner.precision = devices.precision(precision, cpu)
    (stage,) = experiment.solver.stages(learner, experiment.recipe)
    dataset = open_dataset(experiment.task, experiment.task.settings, None, learner.model.pixels)
    batch = dataset.splits["train"].take(np.arange(size), cpu)

    before = peak_megabytes()
    for index in range(WARM_UP):
        stage.step(batch, index)
    began, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < seconds:
        stage.step(batch, WARM_UP + steps)
        steps += 1
    return {
        "precision": precision,
        "puzzles/s": round(steps * size / elapsed, 1),
        "MB a puzzle": round((peak_megabytes() - before) / size),
        "hardware": devices.hardware(cpu),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=15)
    asked = parser.parse_args()
    precisions = dict.fromkeys(["fp32", devices.precision("auto", devices.choose("cpu"))])
    # A new process for each, because peak memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = [pool.apply(measure, (one, asked.batch, asked.seconds)) for one in precisions]
    print(tabulate(rows, headers="keys"))

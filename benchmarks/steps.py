"""Time and memory of a training step on a CPU: `python benchmarks/steps.py [SECTION ...]`.

Each figure is from whole steps on one batch, in a process of its own. Linux or macOS.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from dataclasses import dataclass, field, replace

import numpy as np
import torch
from tabulate import tabulate

from rpmbench.data import open_splits
from rpmbench.engine.experiment import Experiment
from rpmbench.runtime import devices
from rpmbench.runtime.allocator import keeping_freed_memory

OBJECTIVES = ("choice", "brando", "world", "diego")
BASELINES = ("scl", "rel-base", "mrnet", "predrnet", "wren", "copinet")


@dataclass
class Case:
    solver: str
    objective: str
    preset: str
    batch: int
    precision: str = "fp32"
    changes: dict[str, object] = field(default_factory=dict)
    draws: bool = False  # in place of training


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e3)


@keeping_freed_memory()
def measure(case: Case, seconds: float) -> dict[str, object]:
    cpu = devices.choose("cpu")
    experiment = Experiment.named(case.solver, case.objective, "i-raven-3x3", case.preset, "own")
    experiment = experiment.with_settings({"train.micro_batch": case.batch, **case.changes})
    trainable = experiment.build(0, devices.precision(case.precision, cpu))
    stage = experiment.solver.stages(trainable, experiment.recipe)[-1]  # the dearer phase
    dataset = open_splits(experiment.task, experiment.task.settings, None, trainable.model.pixels)
    batch = dataset["val"].take(np.arange(case.batch), cpu)

    def step(index: int) -> float:
        began = time.perf_counter()
        if case.draws:
            with torch.no_grad():
                trainable.eval().artist().draw(batch.panels[:, :8], 1, None)
        else:
            stage.step(batch, index)
        return time.perf_counter() - began

    before, times = peak_megabytes(), []
    first = step(0)  # it warms up, and counts only where one step is all that there is time for
    while first < 2 * seconds and (sum(times) < seconds or len(times) % 2):
        times.append(step(1 + len(times)))
    mean = np.mean(times or [first])
    changes = " ".join(f"{key}={value}" for key, value in case.changes.items())
    return {
        "what": f"{case.solver} {case.objective} {case.preset} {changes}{' draws' * case.draws}",
        "batch": case.batch,
        "precision": trainable.precision,
        "ms a step": round(1e3 * mean),
        "puzzles/s": round(case.batch / mean, 1),
        "step MB": round(peak_megabytes() - before),
        "process MB": round(peak_megabytes()),
    }


SECTIONS = {
    # At the shape of the authors' code.
    "dio": [
        Case("dio", "choice", "paper", 16, precision, {"solver.slots": 2})
        for precision in ("fp32", "auto")
    ],
    "objectives": [
        *(Case("dio", objective, "quick", 32) for objective in OBJECTIVES),
        *(Case("dio", objective, "paper", 4) for objective in OBJECTIVES),
    ],
    "codes": [
        Case("dio", "world", "paper", 2, changes={"world.rivals": "all"}),
        Case("dio", "world", "paper", 4, draws=True),
    ],
    "baselines": [
        Case(solver, "choice", "paper", 16, how) for solver in BASELINES for how in ("fp32", "auto")
    ],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--shrunk", action="store_true", help="only see that the script works")
    asked = parser.parse_args()
    print(devices.hardware(devices.choose("cpu")))
    # A new process for each, because peak memory never falls.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in asked.sections:
            cases, seconds = SECTIONS[name], asked.seconds
            if asked.shrunk:
                cases, seconds = [replace(cases[-1], preset="quick", batch=2)], 0
            rows = [pool.apply(measure, (case, seconds)) for case in cases]
            print(tabulate(rows, headers="keys"), end="\n\n", flush=True)

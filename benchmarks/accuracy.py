"""Accuracy and wall time of whole commands in a fresh store: `python benchmarks/accuracy.py`.

Unknown options, such as `--preset standard`, are passed on to `rpmbench run`.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

from tabulate import tabulate


def measure(
    solver: str, task: str, objective: str, seed: int, options: list[str]
) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "rpmbench", "run", "--solver", solver, "--json"]
        command += ["--objective", objective, "--task", task, "--seed", str(seed)]
        began = time.perf_counter()
        result = json.loads(subprocess.check_output([*command, "--store", store, *options]))
    return {
        "solver": solver,
        "task": task,
        "objective": objective,
        "seed": seed,
        "val %": round(100 * result["val_accuracy"], 2),
        "test %": round(100 * result["accuracy"], 2),
        "seconds": round(time.perf_counter() - began),
        "precision": result["environment"]["precision"],
        "hardware": result["environment"]["hardware"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--solvers", nargs="+", default=["dio"])
    parser.add_argument("--tasks", nargs="+", default=["i-raven-center"])
    parser.add_argument("--objectives", nargs="+", default=["diego"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    asked, options = parser.parse_known_args()
    rows = [
        measure(solver, task, objective, seed, options)
        for solver in asked.solvers
        for task in asked.tasks
        for objective in asked.objectives
        for seed in asked.seeds
    ]
    print(tabulate(rows, headers="keys"))

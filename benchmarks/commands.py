"""Seconds for each command and its Python call: `python benchmarks/commands.py [NAME ...]`.

Each is timed on a small input and a large one. The Python call comes after its imports. Large
stores are copies of one real run under many seeds, solvers and tasks.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from tabulate import tabulate

import rpmbench
from rpmbench.console import silenced

TINY = {"task.train": 64, "task.val": 16, "task.test": 16}
SOLVER = f"{Path(__file__).parents[1]}/examples/my_solver.py:RowNet"

Call = tuple[str, str, Callable[[], dict[str, Any]]]  # the command, its input, and fresh options


def copies(run: Path, store: Path, number: int) -> Path:
    """Five seeds to an experiment, and twenty tasks to a solver."""
    group = json.loads((run / "zarr.json").read_text())
    for index in range(number):
        id = f"{index:010}-copied"
        task = f"task-{index // 5 % 20}"
        names = {"solver": f"solver-{index // 100}", "task": task, "train_task": task}
        group["attributes"] |= {"id": id, "run": id, "seed": index % 5, **names}
        (store / id).mkdir(parents=True)
        (store / id / "zarr.json").write_text(json.dumps(group, indent=2))
        for part in group["attributes"]["files"]:
            (store / id / part).symlink_to(run / part)
    return store


def calls(folder: Path, most: int) -> Iterator[Call]:
    """No input has more than `most` runs or puzzles."""
    store, serial = folder / "results", count()

    def fresh(suffix: str = "") -> Path:
        return folder / f"{next(serial)}{suffix}"

    def copied() -> Path:
        return shutil.copytree(store, fresh())

    def train(solver: str, objective: str, **options: Any) -> str:
        return rpmbench.run(
            solver, objective, task="raven-fair-ud", steps=4, store=store, **options
        ).id

    small = {"set": TINY}
    first, other = (train("dio", "world", seed=seed, **small) for seed in (0, 1))
    big, bigger = (
        train("dio", "world", seed=seed, set={**TINY, "task.test": min(2_000, most)})
        for seed in (0, 1)
    )
    symbolic = train("svae-cmrb", "choice", **small)
    stores = {
        f"{size:,} runs": copies(store / big, fresh(), min(size, most))
        for size in (10, 1_000, 10_000)
    }
    files = rpmbench.data_export(task="raven-fair", out=fresh(), count=min(350, 7 * most))

    yield "list", "every plugin", dict
    for size, path in stores.items():
        yield "table", size, lambda path=path: {"store": path}
    for size in ("10 runs", "10,000 runs"):
        yield "runs", size, lambda size=size: {"store": stores[size]}
        yield "load_results", size, lambda size=size: {"store": stores[size]}
    yield "table", "1,000 runs, by rule", lambda: {"store": stores["1,000 runs"], "by": "rule"}
    yield "report", "5 runs", lambda: {"store": store, "out": fresh(".html")}
    yield (
        "report",
        "1,000 runs, 20 tasks",
        lambda: {"store": stores["1,000 runs"], "out": fresh(".html")},
    )
    yield "compare", "16 puzzles", lambda: {"a": first, "b": other, "store": store}
    yield "compare", "2,000 puzzles", lambda: {"a": big, "b": bigger, "store": store}
    for steps in (1, 100):
        own = {"solver": "dio", "task": "raven-fair-ud", "steps": min(steps, most), **small}
        yield "run", f"{steps} steps", lambda own=own: {**own, "store": fresh()}
    for size, run in (("16 puzzles", first), ("2,000 puzzles", big)):
        yield "eval", size, lambda run=run: {"run": run, "task": "raven-ud", "store": copied()}
        yield (
            "generate",
            size,
            lambda run=run: {"run": run, "out": fresh(".png"), "store": copied()},
        )
    yield "heatmap", "60 puzzles", lambda: {"run": first, "out": fresh(".png"), "store": copied()}
    yield "explain", "1 puzzle", lambda: {"run": symbolic, "out": fresh(".png"), "store": store}
    yield "check", "a 20-line module", lambda: {"solver": SOLVER}
    yield "check", "mrnet", lambda: {"solver": "mrnet"}
    for size, tasks in (("1 run", "raven-ud"), ("160 runs", "*")):
        own = {"solver": "dio", "task": tasks, "seed": "0" if tasks != "*" else "0,1,2,3,4"}
        yield "sweep", f"{size}, dry", lambda own=own: {**own, "dry_run": True, "store": store}
    yield "data show", "1 puzzle", lambda: {"task": "pgm-interpolation", "out": fresh(".png")}
    for size in (10, 2_100):
        yield (
            "data export",
            f"{size:,} puzzles",
            lambda n=size: {"task": "raven", "out": fresh(), "count": min(n, most)},
        )

    def uncached() -> dict[str, Any]:
        os.environ["RPMBENCH_CACHE"] = str(fresh())
        return {"task": "raven-fair", "data": files}

    yield "data import", "350 files", uncached
    for size in (100, 5_000):
        yield (
            "data audit",
            f"{3 * size:,} puzzles",
            lambda n=size: {"task": "pgm-neutral", "count": min(n, most), "set": {"task.val": n}},
        )


def arguments(command: str, options: dict[str, Any]) -> list[str]:
    positional = ("solver",) if command == "check" else ("run", "a", "b")
    words = command.split() + [options[key] for key in positional if key in options]
    for key, value in options.items():
        if key == "set":
            words += [f"--set={name}={setting}" for name, setting in value.items()]
        elif key not in positional:
            words.append(f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}"))
    return words


def on_command_line(words: list[str]) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rpmbench", *words], check=True, capture_output=True)
    return time.perf_counter() - began


def in_python(command: str, options: dict[str, Any]) -> float:
    function = getattr(rpmbench, command.replace(" ", "_"))
    began = time.perf_counter()
    str(function(**options))
    return time.perf_counter() - began


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the commands to time (default: all)")
    parser.add_argument("--shrunk", action="store_true", help="only see that the script works")
    asked = parser.parse_args()
    names, timed = asked.names, set()
    rows = [["--help", "", on_command_line(["--help"])]]
    with tempfile.TemporaryDirectory() as scratch, silenced():
        for command, size, options in calls(Path(scratch), 10 if asked.shrunk else 10_000):
            if (not names or command in names) and not (asked.shrunk and command in timed):
                timed.add(command)
                only_python = command == "load_results"
                shell = None if only_python else on_command_line(arguments(command, options()))
                rows.append([command, size, shell, in_python(command, options())])
    print(tabulate(rows, ["command", "input", "command line", "Python"], floatfmt=".2f"))

"""Check the GPU path, then time it: `python benchmarks/gpu.py [SECTION ...]`."""

import argparse
import gc
import tempfile
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import xarray as xr
from tabulate import tabulate

import rpmbench

LONG_RUN = 240  # seconds

Row = dict[str, Any]


def train(store: str, objective: str = "diego", **options: Any) -> rpmbench.Result:
    return rpmbench.run("dio", objective, device="cuda", store=store, **options)


def group(store: str, result: rpmbench.Result, name: str) -> xr.Dataset:
    return xr.load_dataset(f"{store}/{result.id}", engine="zarr", group=name, consolidated=False)


def agreement(store: str) -> list[Row]:
    """The CPU draws the same pixels as the GPU, and gives the same weights the same scores."""
    rows = []
    for task, preset, size in (("i-raven", "quick", 50), ("pgm-neutral", "paper", 32)):
        sizes = {"task.val": size, "task.test": size}
        run = train(store, task=task, preset=preset, steps=40, set=sizes)
        on_gpu = group(store, run, "test")
        on_cpu = group(store, rpmbench.eval(run, device="cpu", store=store), "test")
        gap = float(abs(on_gpu.scores - on_cpu.scores).max() / abs(on_cpu.scores).max())
        assert np.array_equal(on_gpu.context, on_cpu.context), f"{task} is drawn differently"
        assert gap < 1e-4, f"{preset} scores differ by {gap}"
        rows.append({"task": task, "preset": preset, "largest relative difference": gap})
    return rows


def accuracy(store: str) -> list[Row]:
    """Each objective learns, and how long the whole call takes."""
    rows = []
    for objective in ("choice", "diego", "brando", "world"):
        run = train(store, objective, task="i-raven-center")
        assert run.accuracy > 0.5, f"{objective} reached only {run.accuracy:.1%}"
        rows.append({"objective": objective, "test accuracy": run.accuracy, "seconds": run.seconds})
    drawn = rpmbench.generate(run, count=200, device="cuda", store=store)
    return [*rows, {"objective": "drawn by world", "test accuracy": drawn.symbolic_accuracy}]


def pace(store: str, run: rpmbench.Result) -> float:
    """Steps a second, from the first validation to the last."""
    curves = group(store, run, "curves")
    return float(np.ptp(curves.step.values) / np.ptp(curves.seconds.values))


def throughput(store: str) -> list[Row]:
    """Puzzles a second and peak memory in whole runs, with drawing and validation."""
    rows = []
    for preset, steps in (("quick", 1_000), ("standard", 1_000), ("paper", 200)):
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
        run = train(store, task="pgm-neutral", preset=preset, steps=steps, set={"task.test": 100})
        rate = round(pace(store, run) * run.settings["train.batch"])
        gigabytes = round(torch.cuda.max_memory_reserved() / 1e9, 1)
        assert gigabytes < 11, f"{preset} took {gigabytes} GB, too much for a 12 GB card"
        rows.append({"preset": preset, "puzzles/s": rate, "peak GB": gigabytes})
    return rows


def unlimited(store: str) -> list[Row]:
    """Accuracy against time on `i-raven` with no puzzle repeated, in about `LONG_RUN` seconds."""
    options = {"task": "i-raven", "preset": "standard", "set": {"task.train": "unlimited"}}
    steps = round(LONG_RUN * pace(store, train(store, steps=1_000, **options)))
    run = train(store, steps=steps, **options)
    curves = group(store, run, "curves")[["seconds", "val_accuracy"]].to_dataframe().reset_index()
    return [*curves.to_dict("records"), {"seconds": run.seconds, "test accuracy": run.accuracy}]


SECTIONS: dict[str, Callable[[str], list[Row]]] = {
    section.__name__: section for section in (agreement, accuracy, throughput, unlimited)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
    for name in parser.parse_args().sections:
        began = time.perf_counter()
        with tempfile.TemporaryDirectory() as fresh:
            table = tabulate(SECTIONS[name](fresh), headers="keys")
        print(f"\n{name} on {torch.cuda.get_device_name()}, {time.perf_counter() - began:.0f} s")
        print(table)

"""Time the data path: `python benchmarks/data.py [--files N ...]`. Linux or macOS."""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from tabulate import tabulate

import rpmbench
from rpmbench.data import Puzzles, open_splits
from rpmbench.discovery.registry import registry
from rpmbench.runtime.devices import hardware

CPU = torch.device("cpu")
BATCH, PUZZLES, PIXELS = 32, 4_096, 80
FILES_TASK = "pgm-extrapolation"


def training_split(name: str, data: Path | None = None) -> Puzzles:
    task = registry().tasks.find(name)
    settings = task.settings.whole() if data else task.settings
    return open_splits(task, settings, data, PIXELS, ["train"])["train"]


def rate(puzzles: Puzzles, index: np.ndarray) -> int:
    """Puzzles a second on one thread, in training batches."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    began = time.perf_counter()
    for batch in index.reshape(-1, BATCH):
        puzzles.take(batch, CPU)
    seconds = time.perf_counter() - began
    torch.set_num_threads(threads)
    return round(len(index) / seconds)


def generating(tasks: list[str]) -> list[dict[str, object]]:
    """Symbols and drawing together, once the atlas exists."""
    rows: list[dict[str, object]] = []
    for name in tasks:
        if len(registry().tasks.find(name).info.configurations) == 1:
            training_split(name).take(np.arange(1), CPU)
            rows.append({"task": name, "puzzles/s": rate(training_split(name), np.arange(PUZZLES))})
    return rows


def timed(*arguments: object) -> tuple[float, resource.struct_rusage]:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "rpmbench", *map(str, arguments)], stdout=2)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage


def importing(count: int) -> dict[str, object]:
    """Whole commands, start-up included, on a tar.gz in PGM's official layout."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RPMBENCH_CACHE"] = f"{scratch}/cache"
        folder = Path(scratch, "extrapolation")
        timed("data", "export", "--task", FILES_TASK, "--out", folder, "--count", count)
        archive = Path(shutil.make_archive(str(folder), "gztar", scratch, folder.name))
        shutil.rmtree(folder)
        seconds, usage = timed("data", "import", "--task", FILES_TASK, "--data", archive)
        again, _ = timed("data", "import", "--task", FILES_TASK, "--data", archive)
        cache = rpmbench.data_import(task=FILES_TASK, data=archive)
        puzzles = training_split(FILES_TASK, archive)
        return {
            "files": count,
            "import files/s": round(count / seconds),
            "peak MB": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
            "next start, s": round(again, 1),
            "kB a puzzle": round(sum(f.stat().st_size for f in cache.iterdir()) / count / 1e3, 1),
            "random reads/s": rate(
                puzzles, np.random.default_rng(0).integers(len(puzzles), size=PUZZLES)
            ),
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[5_000], help="archive sizes")
    parser.add_argument("--shrunk", action="store_true", help="only see that the script works")
    asked = parser.parse_args()
    sizes, tasks = asked.files, list(registry().tasks.offers)
    if asked.shrunk:
        sizes, tasks, PUZZLES = [10], tasks[-1:], BATCH
    print(hardware(CPU))
    # First, because a child's peak memory is never reported as less than its parent's.
    print(tabulate([importing(count) for count in sizes], headers="keys"), end="\n\n")
    print(tabulate(generating(tasks), headers="keys"))

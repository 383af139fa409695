"""How well a stored `svae-cmrb` run reads and draws: `python benchmarks/perception.py RUN`.

On generated puzzles of each of its configurations. Angles are left out, as no rule uses them.
"""

import argparse

import numpy as np
import torch
from tabulate import tabulate

import rpmbench
from rpmbench.data.generated import Generated
from rpmbench.discovery.registry import registry


def measure(model: torch.nn.Module, name: str, split: str, count: int) -> dict[str, object]:
    task = registry().tasks.find(f"i-raven-{name}")
    puzzles = Generated(task.generators(task.settings), split, count, 0, 160, task.info.objects)
    placed = whole = objects = right = accepted = 0
    for batch in puzzles.take(np.arange(count), torch.device("cpu")).split(50):
        for (found, read), true in zip(model.perception(batch.panels), batch.objects, strict=True):
            present = true[..., 0] >= 0
            objects += int(present.sum())
            if found == name:
                same = (read == true[:, : read.shape[1]])[..., :3].all(2)
                placed, whole = placed + 1, whole + bool(same.all())
                right += int(same[present[:, : read.shape[1]]].sum())
        drawn = model.draw(batch.panels[:, :8], 1, torch.Generator().manual_seed(0))
        accepted += int(task.judge()(batch, drawn).sum())
    return {
        "configuration": name,
        "classified %": 100 * placed / count,
        "objects %": 100 * right / objects,
        "whole puzzles %": 100 * whole / count,
        "drawn answers %": 100 * accepted / count,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--store", default="results")
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=500)
    asked = parser.parse_args()
    solver = rpmbench.load_solver(asked.run, store=asked.store)
    with torch.no_grad():
        names = solver.perception.configurations
        rows = [measure(solver, name, asked.split, asked.count) for name in names]
    print(tabulate(rows, headers="keys", floatfmt=".1f"))

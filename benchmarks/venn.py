"""The tables of docs/venn.md: `python benchmarks/venn.py`. Finished runs are not trained again."""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from tabulate import tabulate

import rpmbench
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.tasks.pgm.vocabulary import ARCHIVES
from rpmbench.training.scoring import batches, credit

SECTIONS = ("accuracy", "ablations", "damage")
TASKS = {
    "quick": [f"pgm-{regime}" for regime in ARCHIVES],
    "standard": ["pgm-neutral", "pgm-extrapolation", "i-raven"],
}
ABLATIONS = {
    "pgm-extrapolation": [
        {"solver.shared": False},
        {"solver.amounts": False},
        {"solver.sizes": "network"},
        {"solver.alignment": 0},
        {"solver.subpixel": False},
        {"solver.reconstruction": 0},
    ],
    "i-raven": [{"solver.groups": 1}, {"solver.alignment": 0}],
}
# The split on which choices are compared. Extrapolation is a development regime.
COMPARED_ON = {
    "pgm-extrapolation": ("accuracy", {"task.val": 500, "task.test": 2_000}),
    "i-raven": ("val_accuracy", {"task.val": 300, "task.test": 1}),
}
SHRUNK = {"train.steps": 2, "train.batch": 2, "task.val": 2, "task.test": 2}

type Rows = Iterator[dict[str, Any]]
type Panel = NDArray[np.float32]


def blurred(deviation: float, panel: Panel, rng: np.random.Generator) -> Panel:
    return cv2.GaussianBlur(panel, (0, 0), deviation)


def noisy(deviation: float, panel: Panel, rng: np.random.Generator) -> Panel:
    return panel + deviation * rng.standard_normal(panel.shape, np.float32)


DAMAGE: dict[str, Callable[[Panel, np.random.Generator], Panel]] = {
    "none": lambda panel, rng: panel,
    **{f"blur of {pixels} pixels": partial(blurred, pixels) for pixels in (0.3, 0.5, 1)},
    **{f"noise of {greys} greys": partial(noisy, greys) for greys in (0.2, 0.5, 2)},
}


@dataclass
class Sections:
    store: str
    shrunk: bool

    def accuracy(self) -> Rows:
        runs = [(task, preset) for preset, tasks in TASKS.items() for task in tasks]
        for task, preset in self._some(runs):
            run = self._train(task, preset)
            row = {"task": task, "preset": preset, "val": run.val_accuracy, "test": run.accuracy}
            if task != "i-raven":
                balanced = {"task.options": "balanced", "task.test": 2 if self.shrunk else 2_000}
                row["balanced"] = rpmbench.eval(run, set=balanced, store=self.store).accuracy
            yield row

    def ablations(self) -> Rows:
        for task, (measure, sizes) in self._some([*COMPARED_ON.items()]):
            for change in self._some([{}, *ABLATIONS[task]]):
                run = self._train(task, "quick", sizes | change)
                yield {"task": task, "change": change, "accuracy": getattr(run, measure)}

    @torch.no_grad()
    def damage(self) -> Rows:
        """Models that were trained on clean panels, on damaged validation puzzles."""
        for name in self._some(["pgm-neutral", "i-raven"]):
            model = rpmbench.load_solver(self._train(name, "standard"), store=self.store)
            task = registry().tasks.find(name)
            puzzles = open_splits(task, task.settings, None, model.pixels, ["val"])["val"]
            index = np.arange(2 if self.shrunk else 700)
            for damage, spoil in DAMAGE.items():
                rng, right = np.random.default_rng(0), 0.0
                for batch in batches(puzzles, index, torch.device("cpu")):
                    panels = batch.images.flatten(0, 1).float().numpy()
                    spoilt = torch.as_tensor(np.stack([spoil(panel, rng) for panel in panels]))
                    scores = model(spoilt.round_().clamp_(0, 255).div_(255).view_as(batch.images))
                    right += float(credit(scores, batch.answer).sum())
                yield {"task": name, "damage": damage, "accuracy": right / len(index)}

    def _some[T](self, cases: list[T]) -> list[T]:
        return cases[:1] if self.shrunk else cases

    def _train(
        self, task: str, preset: str, changes: dict[str, Any] | None = None
    ) -> rpmbench.Result:
        changes = (changes or {}) | (SHRUNK if self.shrunk else {})
        return rpmbench.run("venn", task=task, preset=preset, set=changes, store=self.store)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=SECTIONS, help="default: all")
    parser.add_argument("--store", default="results")
    parser.add_argument("--shrunk", action="store_true", help="only see that the script works")
    asked = parser.parse_args()
    for section in asked.sections or SECTIONS:
        rows = getattr(Sections(asked.store, asked.shrunk), section)()
        print(tabulate(rows, headers="keys", floatfmt=".2%"), end="\n\n", flush=True)

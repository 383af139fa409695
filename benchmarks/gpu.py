"""Check the GPU path, and then time it: `python benchmarks/gpu.py [PART ...]`. Linux only.

Each part has a process of its own and a time limit, so that one failure spoils no other part.
"""

import argparse
import multiprocessing
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
import xarray as xr
from tabulate import tabulate

import rpmbench
from rpmbench.console import silenced
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.runtime import devices
from rpmbench.training import GradientStage

BASELINES = ("scl", "rel-base", "mrnet", "predrnet", "wren", "copinet", "blind", "svae-cmrb")
OBJECTIVES = ("choice", "diego", "brando", "world")
# The most seconds that each part may take: nine minutes in all.
LIMITS = {
    "agreement": 40,
    "replay": 80,
    "resuming": 20,
    "objectives": 100,
    "throughput": 60,
    "accuracy": 240,
}
SHRUNK = {"train.batch": 2, "task.train": 8, "task.val": 2, "task.test": 2}

type Rows = Iterator[dict[str, Any]]


@dataclass
class Parts:
    store: str
    shrunk: bool  # a few steps of everything: nothing learns, and no figure means anything

    def agreement(self) -> Rows:
        """The CPU draws the same pixels and gives the same scores, even if TF32 is allowed."""
        torch.set_float32_matmul_precision("high")
        for solver, task, preset in (
            ("dio", "i-raven", "quick"),
            ("copinet", "raven-3x3", "quick"),  # its 48 pixels take the general resizing
            ("dio", "pgm-neutral", "paper"),
        )[: 2 if self.shrunk else 3]:
            run = self._train(solver, "diego", task, preset, 20, {"task.val": 8, "task.test": 8})
            on_gpu = self._group(run, "test")
            on_cpu = self._group(rpmbench.eval(run, device="cpu", store=self.store), "test")
            gap = float(abs(on_gpu.scores - on_cpu.scores).max() / abs(on_cpu.scores).max())
            yield {"solver": solver, "preset": preset, "task": task, "largest difference": gap}
            assert np.array_equal(on_gpu.context, on_cpu.context), "the pixels differ"
            assert gap < 1e-4, "the scores differ"

    def replay(self) -> Rows:
        """Each graph passes its comparison with ordinary steps. What a step takes either way."""
        pairs = [("dio", name) for name in OBJECTIVES] + [(name, "choice") for name in BASELINES]
        pairs.append(("venn", "choice"))
        for solver, objective in pairs[:1] if self.shrunk else pairs:
            (plain, _), (fast, stage) = (self._steps(solver, objective, on) for on in (False, True))
            yield {"solver": solver, "objective": objective, "ordinary ms": plain, "replayed": fast}
            assert stage.replay.graphs, "it was not replayed"

    def resuming(self) -> Rows:
        """A run that gets Ctrl-C, and is continued, learns as one that is left alone."""

        def interrupt(**_: object) -> None:
            signal.raise_signal(signal.SIGINT)

        def train(store: str) -> dict[str, float]:
            parts = Parts(f"{self.store}/{store}", self.shrunk)
            run = parts._train("dio", "diego", "i-raven-center", "quick", 60, {"train.lr": 1e-3})
            return {"rule loss": float(parts._group(run, "curves").loss_rule[-1])}

        whole = train("whole")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        registry().loggers["interrupt"] = interrupt
        with suppress(KeyboardInterrupt):
            train("resumed")
        del registry().loggers["interrupt"]
        assert rpmbench.runs(store=f"{self.store}/resumed")[0].state == "interrupted"
        yield {"run": "left alone", **whole}
        yield {"run": "resumed", **(resumed := train("resumed"))}
        assert np.isclose(resumed["rule loss"], whole["rule loss"], rtol=0.01)

    def objectives(self) -> Rows:
        """`dio` learns `i-raven-center` with each objective, and `world` draws its answers."""
        for objective in OBJECTIVES:
            run = self._train("dio", objective, "i-raven-center", "quick")
            yield {"objective": objective, "test %": 100 * run.accuracy, "seconds": run.seconds}
            assert self.shrunk or run.accuracy > 0.9, "it has not learned"
        drawn = rpmbench.generate(run, count=200, draws=1, device="cuda", store=self.store)
        yield {"objective": "drawn by world", "test %": 100 * drawn.symbolic_accuracy}

    def throughput(self) -> Rows:
        """`dio` with `diego` on `pgm-neutral`: whole runs, with drawing and validation."""
        budgets = {"quick": 3_000, "standard": 2_000, "paper": 200}
        for preset in ["quick"] if self.shrunk else budgets:
            torch.cuda.empty_cache()
            sizes = {"task.val": 128, "task.test": 128}
            run = self._train("dio", "diego", "pgm-neutral", preset, budgets[preset], sizes)
            rate = self._pace(run) * run.settings["train.batch"]
            peak = torch.cuda.max_memory_reserved() / 1e9  # each preset needs more than the last
            yield {"preset": preset, "puzzles/s": round(rate), "peak GB": peak}

    def accuracy(self) -> Rows:
        """`standard` with `diego` on `i-raven`: as it is, and then on unlimited puzzles."""
        began = time.perf_counter()
        train = partial(self._train, "dio", "diego", "i-raven", "standard")
        yield from self._curve("standard", train())
        endless = {"task.train": "unlimited", "train.batch": 256, "train.micro_batch": 256}
        pace = self._pace(train(500, {**endless, "task.test": 8}))
        left = LIMITS["accuracy"] - (time.perf_counter() - began)
        run = train(max(1, round(0.8 * left * pace)), endless)
        yield from self._curve("unlimited", run)

    def _train(
        self,
        solver: str,
        objective: str,
        task: str,
        preset: str,
        steps: int | None = None,
        changes: dict[str, Any] | None = None,
    ) -> rpmbench.Result:
        if self.shrunk:
            steps, changes = 3, {**(changes or {}), **SHRUNK}
        options = {"preset": preset, "steps": steps, "set": changes, "store": self.store}
        with silenced():
            return rpmbench.run(solver, objective, task=task, device="cuda", **options)

    def _group(self, run: rpmbench.Result, name: str) -> xr.Dataset:
        path = f"{self.store}/{run.id}"
        return xr.load_dataset(path, engine="zarr", group=name, consolidated=False)

    def _pace(self, run: rpmbench.Result) -> float:
        """Steps a second after the first validation, if there was another."""
        curves = self._group(run, "curves")
        steps, seconds = (np.append(0, curves[name].values) for name in ("step", "seconds"))
        first = int(len(steps) > 2)
        return float((steps[-1] - steps[first]) / (seconds[-1] - seconds[first]))

    def _curve(self, name: str, run: rpmbench.Result) -> Rows:
        curves = self._group(run, "curves")
        for step, seconds, accuracy in curves[["seconds", "val_accuracy"]].to_pandas().itertuples():
            yield {"run": name, "step": step, "seconds": seconds, "validation %": 100 * accuracy}
        yield {"run": f"{name}, whole call", "seconds": run.seconds, "test %": 100 * run.accuracy}

    def _steps(self, solver: str, objective: str, replayed: bool) -> tuple[float, GradientStage]:
        """The milliseconds that a step of `quick` takes in the last stage of gradient descent."""
        device, count = torch.device("cuda"), 1 if self.shrunk else 20
        experiment = Experiment.named(solver, objective, "i-raven", "quick", "own")
        trainable = experiment.build(0, devices.precision("auto", device)).to(device)
        stages = experiment.solver.stages(trainable, experiment.recipe)
        *_, stage = (stage for stage in stages if isinstance(stage, GradientStage))
        stage.replay = stage.replay if replayed else None
        task, pixels = experiment.task, trainable.model.pixels
        puzzles = open_splits(task, task.settings, None, pixels, ["train"], True)["train"]
        size = 2 if self.shrunk else experiment.recipe.batch
        batches = puzzles.take(np.arange(8 * size), device).split(size)
        if encode := trainable.encoder_ahead:
            batches = [replace(batch, tokens=encode(batch.images)) for batch in batches]
        for index, batch in enumerate(batches):
            stage.step(batch, index)
        torch.cuda.synchronize()
        began = time.perf_counter()
        for index in range(count):
            stage.step(batches[index % 8], index)
        torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - began) / count, stage


def report(name: str, shrunk: bool) -> None:
    """Print a part's table, or as much of it as there is when the part fails or is out of time."""

    def out_of_time(*_: object) -> None:
        raise SystemExit(f"{name} took more than its {LIMITS[name]} seconds.")

    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(0 if shrunk else LIMITS[name])
    began, rows = time.perf_counter(), []
    card = torch.cuda.get_device_name()
    try:
        with tempfile.TemporaryDirectory() as store:
            for row in getattr(Parts(store, shrunk), name)():
                rows.append(row)
    finally:
        print(f"\n{name} on {card}, torch {torch.__version__}, {time.perf_counter() - began:.0f} s")
        print(tabulate(rows, headers="keys", floatfmt=".4g"), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=LIMITS, help="default: all")
    parser.add_argument("--shrunk", action="store_true", help="only see that the script works")
    asked, failed = parser.parse_args(), []
    for name in asked.parts or LIMITS:
        part = multiprocessing.get_context("fork").Process(target=report, args=(name, asked.shrunk))
        part.start()
        part.join()
        failed += [name] if part.exitcode else []
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)

"""Replaying a training step as a CUDA graph: small models wait on Python, not on the GPU.

A graph repeats a step's kernels without its Python, so it can be silently wrong. None is trusted
until it has done the same as an ordinary step, on a later batch than it was recorded on.
"""

import gc
import math
import os
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from ..console import say
from ..data import Batch
from ..nn import Terms
from .snapshot import Snapshot

REHEARSALS = 2  # ordinary steps, in which the libraries and the optimiser set themselves up
# A replay may differ from an ordinary step by so many times what two of those differ by...
NOISE_MULTIPLE = 4
# ...but always by the first of these shares of a quantity's size, and never by over the second.
LEAST_TOLERANCE, MOST_TOLERANCE = 1e-3, 0.25

type Step = Callable[[Batch], Terms]
type Outcome = tuple[Terms, list[Tensor | None]]  # a step's terms, and each weight's gradient


def can_replay(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get("RPMBENCH_CUDA_GRAPHS") != "0"


class Graph:
    """One recording. Every replay writes its outcome to the same tensors."""

    def __init__(
        self, step: Callable[[Batch], Outcome], batch: Batch, stream: torch.cuda.Stream
    ) -> None:
        self._input = batch.map(torch.clone)
        self._graph = torch.cuda.CUDAGraph()
        gc.collect()  # freeing an earlier graph during a recording would abort it
        recording = torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local")
        with recording, _refusing_waits():
            self._outcome = step(self._input)
        self._graph.replay()  # the first replay also loads it onto the device

    def __call__(self, batch: Batch) -> Outcome:
        for name, fresh in batch.tensors().items():
            getattr(self._input, name).copy_(fresh)
        self._graph.replay()
        return self._outcome


class Replay:
    """Takes the steps of `step`, which trains `module`, by replaying them where that is right."""

    def __init__(
        self, step: Step, module: nn.Module, optimisers: Sequence[torch.optim.Optimizer]
    ) -> None:
        self._step = step
        self._module = module
        self._optimisers = optimisers
        self._stream = torch.cuda.Stream()
        self._rehearsals: Counter[Hashable] = Counter()
        self._recorded: dict[Hashable, Graph] = {}
        self._trusted: dict[Hashable, Graph] = {}
        self._abandoned = False

    @property
    def graphs(self) -> int:
        """How many are in use."""
        return len(self._trusted)

    def __call__(self, batch: Batch, variant: Hashable) -> Terms:
        """Each `variant` of the step, such as a set of frozen weights, gets a graph of its own."""
        if variant in self._trusted:
            return self._trusted[variant](batch)[0]
        if self._abandoned:
            return self._ordinary(batch)[0]
        before = self._snapshot()
        try:
            with self._on_own_stream():
                return self._prepare(batch, variant, before)
        except RuntimeError as error:
            reason = str(error).partition("\n")[0]
        self._abandoned = True
        self._recorded.clear()
        self._trusted.clear()
        before.restore()
        terms = self._ordinary(batch)[0]  # which raises again, if graphs were not the cause
        say(f"Training goes on without CUDA graphs, which is slower. {reason}")
        return terms

    def _prepare(self, batch: Batch, variant: Hashable, before: Snapshot) -> Terms:
        """Take a step, and bring its variant one stage on: rehearsed, recorded, trusted."""
        if graph := self._recorded.pop(variant, None):
            trials = (graph, self._ordinary, self._ordinary)
            _check_agreement(*(self._effects(partial(trial, batch), before) for trial in trials))
            self._trusted[variant] = graph
            return graph(batch)[0]
        terms = self._ordinary(batch)[0]
        self._rehearsals[variant] += 1
        if self._rehearsals[variant] == REHEARSALS:
            after = self._snapshot()
            self._recorded[variant] = Graph(self._ordinary, batch, self._stream)
            after.restore()
        return terms

    def _ordinary(self, batch: Batch) -> Outcome:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            terms = self._step(batch)
        return terms, [weight.grad for weight in self._module.parameters()]

    def _effects(self, trial: Callable[[], Outcome], before: Snapshot) -> dict[str, Tensor]:
        """All that one step gives and changes, as named vectors. The step is then undone."""
        terms, gradients = trial()
        effects = {
            **{name: [term] for name, term in terms.items()},
            "gradients": [gradient for gradient in gradients if gradient is not None],
            **before.changes(),
        }
        vectors = {
            name: torch.cat([part.detach().flatten().double() for part in parts]).nan_to_num(
                0, 0, 0
            )
            for name, parts in effects.items()
            if parts
        }
        before.restore()
        return vectors

    def _snapshot(self) -> Snapshot:
        return Snapshot(self._module, self._optimisers)

    @contextmanager
    def _on_own_stream(self) -> Iterator[None]:
        """A graph needs a stream of its own, on which its step has been rehearsed."""
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            torch.cuda.synchronize()


@contextmanager
def _refusing_waits() -> Iterator[None]:
    """torch raises before CUDA sees the wait, which would leave the recording impossible to end."""
    usual = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that this mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(usual)


def _check_agreement(
    replayed: dict[str, Tensor], ordinary: dict[str, Tensor], again: dict[str, Tensor]
) -> None:
    for name, expected in ordinary.items():
        size, noise = float(expected.norm()), _distance(again.get(name), expected)
        tolerance = min(max(NOISE_MULTIPLE * noise, LEAST_TOLERANCE * size), MOST_TOLERANCE * size)
        if _distance(replayed.get(name), expected) > tolerance:
            raise RuntimeError(f"A replayed step and an ordinary one differ in their {name}.")


def _distance(found: Tensor | None, expected: Tensor) -> float:
    if found is None or found.shape != expected.shape:
        return math.inf
    return float((found - expected).norm())

"""Replaying a training step as a CUDA graph: small models wait on Python, not on the GPU."""

import gc
import os
import warnings
from collections.abc import Callable

import torch

from ..data import Batch
from ..nn import Terms

REHEARSALS = 3  # ordinary steps, in which the libraries and the optimiser set themselves up
SWITCH = "RPMBENCH_CUDA_GRAPHS"


def can_replay(device: torch.device) -> bool:
    return device.type == "cuda" and os.environ.get(SWITCH) != "0"


class Replay:
    """Calls `step` as usual a few times, then records it, and from then on replays it."""

    def __init__(self, step: Callable[[Batch], Terms]) -> None:
        self._step = step
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, batch: Batch) -> Terms:
        self._calls += 1
        if self._calls <= REHEARSALS:
            return self._rehearse(batch)
        if self._calls == REHEARSALS + 1:
            self._record(batch)
        for name, fresh in batch.tensors().items():
            getattr(self._input, name).copy_(fresh)
        self._graph.replay()
        return self._terms

    def _record(self, batch: Batch) -> None:
        self._input = batch.map(torch.clone)
        gc.collect()  # freeing an earlier run's graph during a recording would abort it
        try:
            with torch.cuda.graph(self._graph, stream=self._stream):
                self._terms = self._step(self._input)
        except RuntimeError as error:
            error.add_note(f"This step was being recorded as a CUDA graph. Set {SWITCH}=0 not to.")
            raise

    def _rehearse(self, batch: Batch) -> Terms:
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
            terms = self._step(batch)
        torch.cuda.synchronize()
        return terms

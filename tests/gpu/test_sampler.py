import threading

import pytest
import torch

from rpmbench import Recipe
from rpmbench.data import Batch, open_splits
from rpmbench.discovery.registry import registry
from rpmbench.training.sampler import BatchSampler
from tests.gpu.conftest import CUDA, never_waiting
from tests.rpmbench.training.test_sampler import CPU, TASK, Noise


def sampler_of(name, device, pixels, data=None):
    task = registry().tasks.find(name)
    settings = task.settings.whole() if data else task.settings
    puzzles = open_splits(task, settings, data, pixels, ["train"])["train"]
    return BatchSampler(puzzles, task.info, Recipe(steps=5, batch=4), 0, device)


@pytest.mark.parametrize(
    ("task", "pixels", "files"),
    [("i-raven", 48, False), ("pgm-neutral", 80, False), ("i-raven-lr", 40, True)],
)
def test_a_gpu_is_served_the_same_batches_as_a_cpu(exported, task, pixels, files):
    data = exported(task) if files else None
    on_gpu, on_cpu = (sampler_of(task, device, pixels, data) for device in (CUDA, CPU))
    batches = [on_gpu.batch(0)]
    with never_waiting():
        batches += [on_gpu.batch(step) for step in range(1, 5)]
    expected = Batch.join([on_cpu.batch(step) for step in range(5)]).tensors()
    found = Batch.join(batches).map(torch.Tensor.cpu).tensors()
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert torch.equal(on_gpu.trained_on(), on_cpu.trained_on())


class Watched(Noise):
    """Notes each request. Its panels stand in for ones of any size."""

    def __init__(self, pixels):
        super().__init__()
        self.pixels, self.sizes, self.ahead = pixels, [], threading.Event()

    def __len__(self):
        return 10**9

    def fetch(self, index):
        self.sizes.append(len(index))
        if len(self.sizes) > 1:
            self.ahead.set()
        return super().fetch(index % 50)


@pytest.mark.parametrize(("pixels", "gigabytes"), [(80, 11), (160, 11), (160, 3)])
def test_puzzles_are_fetched_ahead_in_amounts_that_suit_the_memory(monkeypatch, pixels, gigabytes):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (gigabytes * 10**9, 12 * 10**9))
    puzzles = Watched(pixels)
    sampler = BatchSampler(puzzles, TASK, Recipe(steps=1_000, batch=8), 0, CUDA)
    sampler.batch(0)
    assert puzzles.ahead.wait(60)
    assert 0.01 < puzzles.sizes[0] * 16 * pixels**2 / (gigabytes * 10**9) < 0.02


def test_a_fixed_encoder_works_on_the_cpu_beside_the_training_thread():
    calls = []

    def encode(images):
        calls.append((images.device.type, threading.current_thread()))
        return images.float()

    batch = BatchSampler(Noise(), TASK, Recipe(steps=2, batch=4), 0, CUDA, encode).batch(0)
    assert batch.tokens.is_cuda
    assert torch.equal(batch.tokens, batch.images.float())
    assert all(kind == "cpu" and thread is not threading.current_thread() for kind, thread in calls)

import numpy as np
import pytest
import torch

from rpmbench import Recipe, TaskInfo
from rpmbench.data import Batch, Puzzles
from rpmbench.training import sampler
from rpmbench.training.augment import CHANGES, Augmenter
from rpmbench.training.sampler import BatchSampler

CPU = torch.device("cpu")
TASK = TaskInfo("toy", ("even", "odd"), augmentations=dict.fromkeys(CHANGES, ("odd",)))


class Noise(Puzzles):
    pixels = 4

    def __init__(self, size=50, span=50):
        self.images = torch.randint(256, (size, 16, 4, 4), generator=torch.manual_seed(0)).byte()
        self.span = span

    def __len__(self):
        return len(self.images)

    def fetch(self, index):
        index = torch.as_tensor(index)
        rules = torch.empty(len(index), 0, 0)
        batch = Batch(self.images[index], index % 8, rules, index % 2, index)
        return lambda device: batch.map(lambda tensor: tensor.to(device))


def served(steps=range(20), seed=0, span=50):
    batches = BatchSampler(Noise(span=span), TASK, Recipe(steps=20, batch=7), seed, CPU)
    return Batch.join([batches.batch(step) for step in steps])


@pytest.mark.parametrize("span", [50, 16])
def test_each_epoch_serves_every_puzzle_once_in_a_new_order(span):
    first, second = served(span=span).number[:100].view(2, 50).tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert first != second
    assert first != served(span=span, seed=1).number[:50].tolist()


def test_a_fixed_encoder_is_given_the_augmented_panels_and_changes_none():
    recipe = Recipe(steps=20, batch=7)
    batches = BatchSampler(Noise(), TASK, recipe, 0, CPU, lambda images: images / -255)
    encoded = Batch.join([batches.batch(step) for step in range(20)])
    assert torch.equal(encoded.images, served().images)
    assert torch.equal(encoded.tokens, -encoded.panels)


def test_a_batch_depends_on_the_seed_and_step_alone(monkeypatch):
    plain = served().images
    assert torch.equal(served([13]).images, plain[13 * 7 : 14 * 7])
    monkeypatch.setattr(sampler, "workload", lambda device: 45 * 16 * 4**2)
    monkeypatch.setitem(sampler.RESIDENT_BYTES, "cpu", 0)
    assert torch.equal(served().images, plain)


@pytest.mark.parametrize("steps", [3, 20])
def test_it_remembers_the_puzzles_served_as_they_were_before_augmentation(steps):
    batches = BatchSampler(Noise(), TASK, Recipe(steps=steps, batch=7), 0, CPU)
    numbers = torch.cat([batches.batch(step).number for step in range(steps)])
    assert torch.equal(batches.trained_on(), Noise().take(numbers, CPU).context_keys().unique())


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("flip-x", lambda images: images[..., ::-1]),
        ("flip-y", lambda images: images[..., ::-1, :]),
        ("half-turn", lambda images: np.rot90(images, 2, (-2, -1))),
        ("swap-rows", lambda images: images[[3, 4, 5, 0, 1, 2, *range(6, 16)]]),
        ("transpose", lambda images: images[[0, 3, 6, 1, 4, 7, 2, 5, *range(8, 16)]]),
    ],
)
def test_a_change_is_made_only_where_the_task_and_the_coin_allow(name, expected):
    batch = Noise().take(np.arange(4), CPU)
    coins = torch.tensor([True, True, False, False])[:, None, None].expand(4, len(CHANGES), 16)
    images = Augmenter([name], TASK, CPU)(batch, coins).images
    assert np.array_equal(images[1], expected(batch.images[1].numpy()))
    assert torch.equal(images[[0, 2, 3]], batch.images[[0, 2, 3]])

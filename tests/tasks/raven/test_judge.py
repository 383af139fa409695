import numpy as np
import pytest
import torch
import torch.nn.functional as F

from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.tasks.raven.checker import completes
from rpmbench.tasks.raven.configurations import CONFIGURATIONS
from rpmbench.tasks.raven.generator import RavenGenerator
from rpmbench.tasks.raven.recognition import recognise
from rpmbench.tasks.raven.shapes import appearance

from .checker import fitting_options
from .official import from_symbols

CPU = torch.device("cpu")


def puzzles(name, count, data=None, pixels=80):
    task = registry().tasks.find(name)
    split = open_splits(task, task.settings, data, pixels, ["test"])["test"]
    batch = split.take(np.arange(min(count, len(split))), CPU)
    return task.judge(), batch, batch.panels[torch.arange(len(batch)), 8 + batch.answer, None]


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_the_checker_agrees_with_one_that_knows_the_hidden_parameters(name):
    symbols = RavenGenerator("raven", name).sample(np.random.default_rng(0), 200, "val")
    looks = symbols["entities"].copy()
    looks[..., :3] = appearance(CONFIGURATIONS[name], looks)
    agreed = 0
    for entities, rules, known in zip(
        looks, symbols["rules"], from_symbols(symbols, name), strict=True
    ):
        fits = [
            at
            for at in range(8)
            if completes(CONFIGURATIONS[name], entities[[*range(8), 8 + at]], rules)
        ]
        assert known.answer in fits
        agreed += fits == fitting_options(known)
    assert agreed >= 196  # a few contexts do not show their step, or that a level is noise


@pytest.mark.parametrize("name", ["center", "3x3", "oig"])
def test_panels_are_read_back_exactly(name):
    symbols = RavenGenerator("i-raven", name).sample(np.random.default_rng(0), 2, "val")
    drawn = RavenGenerator("i-raven", name).draw(
        {"entities": torch.from_numpy(symbols["entities"])}
    )
    read, clear = recognise(CONFIGURATIONS[name], F.avg_pool2d(drawn / 255, 2).flatten(0, 1))
    true = symbols["entities"].reshape(read.shape)
    assert clear.all()
    assert np.array_equal(*(appearance(CONFIGURATIONS[name], panels) for panels in (read, true)))


@pytest.mark.parametrize("name", ["i-raven-center", "i-raven-lr"])
def test_only_the_answer_passes(name):
    judge, batch, answer = puzzles(name, 25)
    options = batch.panels[:, 8:]
    is_answer = F.one_hot(batch.answer, 8).bool()
    assert torch.equal(judge(batch, options), is_answer)
    assert torch.equal(judge(batch, (options + answer) / 2), is_answer)
    assert not judge(batch, torch.ones_like(answer)).any()


def test_faint_noise_passes_but_blurs_and_stray_ink_do_not():
    judge, batch, answer = puzzles("i-raven-center", 25)
    assert judge(batch, (answer + 0.01 * torch.randn_like(answer)).clamp(0, 1)).all()
    blurred = F.avg_pool2d(answer, 5, 1, 2, count_include_pad=False)
    scribbled = answer.clone()
    scribbled[..., :2, :] = scribbled[..., -2:, :] = 0
    assert not judge(batch, torch.cat([blurred, scribbled], dim=1)).any()


def test_official_files_are_judged_from_their_pixels(samples):
    judge, batch, answer = puzzles("i-raven", 14, samples / "raven/I-RAVEN.tar.xz")
    assert judge(batch, answer).all()


@pytest.mark.parametrize("pixels", [40, 96, 160])
def test_true_answers_pass_at_any_size(pixels):
    judge, batch, answer = puzzles("i-raven-3x3", 10, pixels=pixels)
    assert judge(batch, answer).all()

import numpy as np
import pytest
import torch

from rpmbench.data import resize
from rpmbench.tasks.pgm.vocabulary import ARCHIVES

from .helpers import draw, sample
from .oracle import LINE_TYPES, SHAPE_TYPES


def symbols_of(puzzle):
    shapes, lines = np.full((1, 16, 9, 3), -1, np.int8), np.full((1, 16, 6), -1, np.int8)
    for index, panel in enumerate(puzzle.panels):
        for shape in panel["shapes"]:
            looks = SHAPE_TYPES.index(shape["type"]), shape["size"], shape["color"]
            shapes[0, index, shape["slot"]] = looks
        for kind, color in panel["lines"].items():
            lines[0, index, LINE_TYPES.index(kind)] = color
    return {"shapes": shapes, "lines": lines}


def test_redrawn_official_puzzles_match_their_pixels(official, unpacked):
    folder = unpacked("pgm/attr.rel.pairs.tar.gz")
    errors = []
    for name, puzzle in official.items():
        with np.load(folder / name) as file:
            real = file["image"].reshape(16, 160, 160)
        errors.append(np.abs(draw(symbols_of(puzzle))[0].numpy() - real).mean())
    assert np.mean(errors) < 0.1
    assert max(errors) < 0.5


@pytest.mark.parametrize("regime", ARCHIVES)
@pytest.mark.parametrize("distractors", [True, False])
def test_no_wrong_option_looks_like_the_answer(regime, distractors):
    symbols = sample(regime, 64, "test", distractors=distractors)
    options = resize(draw(symbols)[:, 8:], 80).numpy()
    answers = options[np.arange(64), symbols["answer"]]
    assert ((options == answers[:, None]).all(axis=(2, 3)).sum(axis=1) == 1).all()


def test_a_puzzle_looks_the_same_in_any_batch():
    symbols = sample("neutral", 5)
    alone = [draw({key: array[i : i + 1] for key, array in symbols.items()}) for i in range(5)]
    assert torch.equal(draw(symbols), torch.cat(alone))


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_panels_are_drawn_on_the_device_of_the_symbols(device):
    panels = draw(sample("neutral", 3), device)
    assert panels.device.type == device
    assert (panels.shape, panels.dtype) == ((3, 16, 160, 160), torch.uint8)

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import rpmbench
from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.solvers.venn.fields import Fields, FigureFields
from rpmbench.solvers.venn.palette import match
from rpmbench.solvers.venn.reasoner import Reasoner, venn
from rpmbench.solvers.venn.regions import survey
from rpmbench.solvers.venn.scene import MOST, Scene
from rpmbench.solvers.venn.settings import PIXELS, VennSettings
from rpmbench.tasks.pgm.generator import PgmGenerator
from rpmbench.tasks.raven.generator import RavenGenerator
from tests.rpmbench.commands.test_run import run

CPU = torch.device("cpu")


def built(task):
    return Experiment.named("venn", "choice", task, "quick", "own").build(0).model.eval()


def puzzles(task, count):
    task = registry().tasks.find(task)
    return open_splits(task, task.settings, None, PIXELS, ["val"])["val"].take(
        np.arange(count), CPU
    )


def scene_of(panels, settings):
    return Scene.of(torch.as_tensor(survey(np.reshape(panels, (-1, PIXELS, PIXELS)), settings)))


def drawn(generator, task):
    """The symbols of some panels, and what venn finds in their pixels."""
    symbols = generator.sample(np.random.default_rng(0), 12, "val")
    images = generator.draw({name: torch.as_tensor(array) for name, array in symbols.items()})
    return symbols, scene_of(images.numpy(), built(task).settings)


def test_a_figure_is_measured_and_a_line_is_not_one():
    panel = np.full((PIXELS, PIXELS), 255, np.uint8)
    panel[130:134] = 60
    cv2.circle(panel, (50, 70), 20, 150, cv2.FILLED)
    cv2.circle(panel, (50, 70), 20, 0)
    cv2.rectangle(panel, (100, 30), (121, 51), 90, cv2.FILLED)
    cv2.rectangle(panel, (100, 30), (121, 51), 0)
    scene = scene_of(panel, VennSettings(white=False))
    found = scene.present[0].bool()
    assert scene.grey[0, found].tolist() == [150, 90]
    assert scene.centre[0, found].flatten() == pytest.approx([50, 70, 110.5, 40.5], abs=0.3)
    assert scene.radius[0, found] == pytest.approx([19.5, 20 / np.sqrt(np.pi)], abs=0.5)
    assert scene.roughness[0, 0] < 0.01 < scene.roughness[0, 1]
    assert 2 + scene.heights[0, 1].argmax() == 4
    assert scene.stroke_grey[0, scene.stroked[0].bool()].tolist() == [60]


def test_it_finds_the_shapes_and_line_greys_of_pgm():
    symbols, scene = drawn(PgmGenerator("neutral"), "pgm-neutral")
    shapes = (symbols["shapes"][..., 0] >= 0).sum(-1).flatten()
    greys = [len(set(lines) - {-1}) for lines in symbols["lines"].reshape(-1, 6)]
    assert (scene.present.sum(-1).numpy() == shapes).mean() > 0.99
    assert (scene.stroked.sum(-1).numpy() == greys).mean() > 0.95


@pytest.mark.parametrize("configuration", ["center", "3x3", "lr", "oic"])
def test_it_finds_the_shapes_of_raven(configuration):
    symbols, scene = drawn(RavenGenerator("i-raven", configuration), "i-raven")
    shapes = (symbols["entities"][..., 0] >= 0).sum(-1).flatten()
    assert (scene.present.sum(-1).numpy() == shapes).mean() > 0.97


@pytest.mark.parametrize("task", ["pgm-neutral", "i-raven"])
def test_panels_without_clean_regions_get_finite_scores_and_gradients(task):
    torch.manual_seed(0)
    model, side = built(task).train(), (16, PIXELS, PIXELS)
    blocks = torch.rand(16, 20, 20).repeat_interleave(8, 1).repeat_interleave(8, 2)
    for panels in (torch.ones(side), torch.zeros(side), torch.rand(side), blocks):
        tokens = model.encode(panels[None])[0]
        reading = model.reason(tokens[:, :8], tokens[:, 8:])
        sum(model.choice_loss(reading, torch.tensor([0]), "base").values()).backward()
        assert reading.scores.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_a_panel_is_read_alike_whatever_is_beside_it():
    panels, settings = puzzles("pgm-neutral", 1).images[0].numpy(), VennSettings()
    alone = np.concatenate([survey(panel[None], settings) for panel in panels])
    np.testing.assert_allclose(survey(panels, settings), alone, atol=1e-3)


def test_the_parts_of_a_venn_diagram_are_counted():
    a, b, c = (
        torch.tensor([float(value in members) for value in range(9)])
        for members in ({0, 1, 2, 3, 8}, {2, 3, 4, 5}, {3, 5, 6, 7})
    )
    counts = torch.tensor([1.0] * 8 + [0])
    # Only a, only b, only c, then ab, ac and bc without the third, and all three.
    assert venn(a, b, c, counts).tolist() == [2, 1, 2, 1, 0, 1, 1]


def test_a_palette_holds_each_value_of_the_context_once():
    values = torch.tensor([0, 10, 20, 10, 20, 0, 20, 0.1, 10, 50])[:, None, None].expand(
        -1, MOST, 1
    )
    present = torch.zeros(10, MOST).index_fill(1, torch.tensor(0), 1)
    matches, counts = match(values, present)
    sets = (matches[:, 0] * counts).round()
    assert counts[:-1].sum() == pytest.approx(3, abs=0.01)
    assert sets.sum(1).tolist() == [1] * 10
    a, b, c, *rest, new = sets.argmax(1).tolist()
    assert (len({a, b, c}), rest, new) == (3, [b, c, a, c, a, b], len(counts) - 1)


@torch.no_grad()
def test_the_reasoner_cannot_tell_values_or_fields_apart():
    model = built("pgm-neutral")
    tokens = model.encode(puzzles("pgm-neutral", 2).panels)[0]
    fields = model.perceive(Scene.of(tokens[:, :, 0]))[0]
    renamed = replace(fields, sets=fields.sets.flip(-1), counts=fields.counts.flip(-1))
    reordered = Fields(*(tensor.flip(1) for tensor in vars(renamed).values()))
    votes = model.reasoner(fields)[0]
    assert votes.std(-1).max() > 1e-3
    torch.testing.assert_close(model.reasoner(reordered)[0].flip(1), votes)
    told = Reasoner(VennSettings(shared=False), votes.shape[1], columns=True)
    assert not torch.allclose(told(reordered)[0].flip(1), told(fields)[0], atol=1e-3)


@torch.no_grad()
def test_what_strokes_teach_about_greys_holds_for_figures():
    model, panels = built("pgm-neutral"), np.full((16, PIXELS, PIXELS), 255, np.uint8)
    for weight in model.parameters():
        weight += 0.3 * torch.rand(weight.shape, generator=torch.manual_seed(weight.numel()))
    for at, panel in enumerate(panels):
        panel[20:50, 20:50] = 0
        panel[21:49, 21:49] = panel[130:134] = 40 + 10 * at
    fields = model.perceive(Scene.of(model.encoder.read(torch.as_tensor(panels))[None, :, 0]))[0]
    figures, strokes = 0, len(FigureFields.ATTRIBUTES)
    for measure in (fields.sets[0], fields.amounts[0]):
        torch.testing.assert_close(measure[figures], measure[strokes])


def test_training_is_given_the_tokens_that_scoring_finds():
    trainable = Experiment.named("venn", "choice", "i-raven", "quick", "own").build(0)
    batch = puzzles("i-raven", 5)  # more panels than are measured at once
    assert torch.equal(
        trainable.encoder_ahead(batch.images), trainable.model.encode(batch.panels)[0]
    )
    assert (
        Experiment.named("dio", "choice", "i-raven", "quick", "own").build(0).encoder_ahead is None
    )


@pytest.mark.parametrize("objective", ["brando", "world", "diego+world"])
def test_objectives_that_need_learned_tokens_are_refused(objective, store):
    with pytest.raises(UserError, match="those of venn are fixed measurements"):
        run(store, "venn", objective)


def test_it_learns_from_answers_what_holds_for_unseen_values_and_explains_it(store, tmp_path):
    sizes = {"train.batch": 16, "train.warmup": 5, "task.val": 8, "task.test": 64}
    result = rpmbench.run("venn", task="pgm-extrapolation", steps=40, set=sizes, store=store)
    assert result.supervision == "answers"
    assert result.accuracy > 0.35

    why = rpmbench.explain(result, split="val", out=tmp_path / "why.png", store=store)
    scores = rpmbench.load_solver(result, store=store)(puzzles("pgm-extrapolation", 1).panels)
    assert f"It chooses option {int(scores.argmax())}." in why.text
    assert torch.equal(why.ninth, why.panels[8 + scores.argmax()])
    colours = {colour for _, colour in Image.open(tmp_path / "why.png").getcolors(2**20)}
    assert {(255, 0, 0), (255, 165, 0)} <= colours  # a figure's ring, and a stroke

import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.solvers.svae_cmrb import designed, semantics
from rpmbench.solvers.svae_cmrb.cells import LAYOUTS, spans
from rpmbench.solvers.svae_cmrb.crops import CropSampler
from rpmbench.solvers.svae_cmrb.maps import LearnedMaps
from rpmbench.solvers.svae_cmrb.model import SvaeModel
from rpmbench.solvers.svae_cmrb.reasoning import Reasoner, Summary
from rpmbench.solvers.svae_cmrb.relations import CELLS, NONE
from rpmbench.solvers.svae_cmrb.settings import PRESETS, SvaeSettings
from rpmbench.tasks.raven.drawing import draw_panels
from rpmbench.tasks.raven.generator import CONFIGURATIONS, RavenGenerator
from rpmbench.training.scoring import credit
from tests.rpmbench.commands.test_run import run, tree

QUICK = PRESETS["quick"][0]
CPU = torch.device("cpu")


def symbols(name, count):
    return RavenGenerator("i-raven", name).sample(np.random.default_rng(0), count, "val")


@pytest.fixture(scope="module")
def attribute_maps():
    maps, center = LearnedMaps(SvaeSettings(), 0), symbols("center", 1_000)
    for entities, answer in zip(center["entities"], center["answer"], strict=True):
        for sequence in entities[[*range(8), 8 + answer], 0, :3].T:
            maps.learn(sequence.astype(int))
    return maps


def test_learning_recovers_the_seven_attribute_pair_maps(attribute_maps):
    def pairs(groups, step=0):
        return frozenset(
            ((a, b), step * (group.index(b) - group.index(a)))
            for group in groups
            for a in group
            for b in group
            if a < b
        )

    rows = [(0, 1, 2), (3, 4, 5), (6, 7, 8)]
    expected = {pairs(rows, step) for step in (-2, -1, 0, 1, 2)}
    expected |= {pairs([(0, 4, 8), (1, 5, 6), (2, 3, 7)]), pairs([(0, 5, 7), (1, 3, 8), (2, 4, 6)])}
    learned = {
        frozenset(
            (cell, int(relation) - 9)
            for cell, relation in zip(CELLS, attribute_maps.maps[slot], strict=True)
            if relation != NONE
        )
        for slot in attribute_maps.enabled
        if slot < 30
    }
    assert learned == expected


def test_maps_survive_saving_and_unused_ones_are_forgotten(attribute_maps):
    again = LearnedMaps(SvaeSettings(), 0)
    again.load_state_dict(attribute_maps.state_dict())
    context = np.array([1, 3, 4, 2, 5, 7, 6, 2])
    assert again.predictions(context)[0][0] == 8
    for _ in range(501):
        again.learn(np.array([1, 1, 1, 4, 4, 4, 2, 2, 2]))
    assert not again.predictions(context)


def test_options_steer_a_prediction_only_when_asked():
    reasoner = Reasoner(replace(QUICK, maps="designed"))
    context = [[[1, 0, colour, 0]] for colour in (1, 2, 3, 1, 2, 3, 4, 5)]  # a step, or a sum
    assert reasoner.forecast(context).values["color"] == 6
    assert reasoner.forecast(context, [Summary.of([[1, 0, 9, 0]])]).values["color"] == 9


def test_a_designed_rule_that_leaves_the_range_gives_way_to_the_next():
    sizes = [3, 2, 1, 3, 2, 1, 1, 0]
    assert [value for value, _ in designed.numbers(sizes, arithmetic=True)] == [-1, 1]
    forecast = Reasoner(replace(QUICK, maps="designed")).forecast(
        [[[1, size, 0, 0]] for size in sizes]
    )
    assert forecast.values["size"] == 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_designed_maps_solve_puzzles_whose_objects_are_read_right(name):
    model, puzzles = SvaeModel(replace(QUICK, maps="designed"), [name]), symbols(name, 200)
    model.perception.forward = lambda _: [
        (name, puzzle) for puzzle in torch.from_numpy(puzzles["entities"])
    ]
    assert credit(model(torch.empty(200)), torch.from_numpy(puzzles["answer"]).long()).mean() > 0.97


@pytest.mark.parametrize("name", LAYOUTS)
def test_cells_are_in_the_order_of_the_tasks_slots(name):
    slots = sum(len(part.corners) for part in LAYOUTS[name])
    entities = torch.full((slots, slots, 4), -1)
    entities[range(slots), range(slots)] = torch.tensor([5, 3, 0, 0])
    bare, *panels = draw_panels(
        CONFIGURATIONS[name], torch.cat([-torch.ones(1, slots, 4).long(), entities])
    )
    changed = (torch.stack(panels) != bare).float()
    ink = torch.cat(
        [part.cut(1 - changed, part.side).lt(1).sum((2, 3)) for part in LAYOUTS[name]], 1
    )
    assert ink.argmax(1).tolist() == list(range(slots))


def test_the_semantic_code_merges_angles_that_look_alike():
    objects = torch.tensor([[1, 5, 9, 7], [2, 0, 0, 7], [4, 1, 2, 7], [5, 3, 3, 7], [-1] * 4])
    assert semantics.from_code(semantics.to_code(objects), may_be_empty=True).tolist() == [
        [1, 5, 9, 7], [2, 0, 0, 1], [4, 1, 2, 3], [5, 3, 3, 0], [-1] * 4,
    ]  # fmt: skip


def test_labels_from_xml_are_those_of_the_pixels(samples):
    task = registry().tasks.find("raven")
    files = open_splits(task, task.settings, samples / "raven/RAVEN.tar.xz", 160, objects=True)
    batch = files["train"].take(np.arange(0, 42, 5), CPU)
    for images, objects, kind in zip(batch.images, batch.objects, batch.configuration, strict=True):
        configuration = CONFIGURATIONS[task.info.configurations[kind]]
        redrawn = draw_panels(configuration, objects[:, : configuration.spans[-1].stop])
        assert (redrawn.short() - images).abs().max() <= 8
    assert files["test"].take(np.arange(2), CPU).objects is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"task": "pgm-neutral"},
            "learns from attributes, which the task pgm-neutral does not label",
        ),
        ({"objective": "world"}, "world needs tokens"),
        ({"recipe": "common"}, "train.augment="),
    ],
)
def test_what_it_cannot_learn_from_is_refused(store, options, message):
    with pytest.raises(UserError, match=message):
        run(store, "svae-cmrb", **{"objective": "choice", **options})


def test_it_trains_on_xml_and_is_scored_drawn_and_explained_without(store, exported, tmp_path):
    bare = shutil.copytree(
        exported("i-raven-lr"), tmp_path / "bare", ignore=shutil.ignore_patterns("*.xml")
    )
    with pytest.raises(UserError, match=r"6 of the 6 training puzzles .* have no \.xml"):
        run(store, "svae-cmrb", "choice", data=bare)
    result = run(
        store,
        "svae-cmrb",
        "choice",
        data=exported("i-raven-lr"),
        steps=8,
        set={"solver.vae_puzzles": 2, "solver.map_puzzles": 2},
    )
    assert result.supervision == "attributes"
    assert tree(store, result)["curves"].stage.values.tolist() == ["vae", "maps"]
    assert tree(store, result)["model"].sizes["context"] == 2
    assert rpmbench.eval(result, data=bare, store=store).accuracy == result.accuracy
    assert rpmbench.generate(result, draws=1, store=store).controls["symbolic"]["answer"] == 1
    explanation = rpmbench.explain(result, data=bare, out=tmp_path / "why.png", store=store)
    assert all(word in explanation.text for word in ("Left:", "Right:", "size", "Contradictions"))
    assert (tmp_path / "why.png").exists()


def test_editing_changes_one_attribute_of_one_object():
    model, objects = SvaeModel(QUICK, ["lr"]), torch.tensor([[[1, 2, 3, 4], [2, 3, 4, 1]]])
    model.perception.forward = lambda _: [("lr", objects.clone())]
    edited = model.edit(torch.ones(160, 160), slot=1, type="hexagon", color=9)
    assert torch.equal(
        edited, model.perception.paint("lr", torch.tensor([[1, 2, 3, 4], [4, 3, 9, 1]]))
    )
    with pytest.raises(UserError, match="from 0 to 5"):
        model.edit(torch.ones(160, 160), size=6)


def test_an_object_looks_the_same_in_every_cell_that_shares_a_vae():
    looks = {}
    for name, configuration in CONFIGURATIONS.items():
        for part, span in spans(name):
            for cell in range(len(part.corners)):
                objects = torch.full((1, configuration.spans[-1].stop, 4), -1, dtype=torch.int8)
                objects[0, span.start + cell] = torch.tensor([1, 3, 0, 2])
                crop = part.cut(draw_panels(configuration, objects), part.side)[0, cell]
                inside = crop[1:, 1:]  # a divider may run along an edge
                assert torch.equal(inside, looks.setdefault(part.reader(True), inside)), name
    assert len(looks) == 5


def test_outer_shapes_are_not_read_by_the_exact_greys_of_their_edges():
    perception = SvaeModel(QUICK, ["oic"]).perception
    outer, inner = map(perception.vae, LAYOUTS["oic"])
    assert outer.greys is None
    assert inner.greys is not None


def test_predictions_follow_what_was_learned_or_loaded_since(attribute_maps):
    maps, constant = LearnedMaps(SvaeSettings(), 0), np.repeat([2, 5, 3], 3)[:8]
    assert not maps.predictions(constant)
    maps.load_state_dict(attribute_maps.state_dict())
    assert maps.predictions(constant)[0][0] == 3


def test_a_vae_is_shown_distinct_cells_of_its_own_kind_with_their_labels():
    task = registry().tasks.find("i-raven")
    split = open_splits(task, task.settings, None, 160, ["train"], True)["train"]
    batch, model = split.take(np.arange(7), CPU), SvaeModel(QUICK, task.info.configurations)
    sampler = CropSampler(model.perception, "53", CPU)  # 3x3's cells, and the inner part of oic
    crops, objects, genuine = sampler(batch, 160)
    expected = [
        (crop.numpy().tobytes(), labels.tolist())
        for at, name in enumerate(task.info.configurations)
        for part, span in spans(name)
        if part.side == 53
        for crop, labels in zip(
            part.cut(batch.images[at], sampler.vae.side).flatten(0, 1),
            batch.objects[at, :, span].flatten(0, 1),
            strict=True,
        )
    ]
    found = zip((crop.numpy().tobytes() for crop in crops), objects.tolist(), strict=True)
    assert genuine
    assert sorted(found) == sorted(expected)
    assert not sampler(batch[:2], 4)[2]

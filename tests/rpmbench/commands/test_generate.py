from dataclasses import replace

import pytest
import torch
from PIL import Image

import rpmbench
from rpmbench import UserError
from rpmbench.discovery.registry import registry
from rpmbench.engine.judging import judge_answers
from rpmbench.engine.stored_run import StoredRun
from rpmbench.store import Store
from tests.rpmbench.training.test_loop import puzzles

from .test_run import run, tree


class Copyist:
    """Draws the true answer twice, then a blank, and then the answer upside down."""

    def __init__(self, batch):
        self.answers, self.shown = batch.panels[torch.arange(len(batch)), 8 + batch.answer], []

    def draw(self, context, count, rng):
        self.shown.append(context)
        true = self.answers
        return torch.stack([true, true, torch.ones_like(true), 1 - true], dim=1)

    def copy(self, panels):
        return panels


def test_judging_counts_verdicts_distinct_answers_and_controls():
    batch = puzzles("i-raven-center", 80)
    judges = {
        "strict": registry().tasks.find("i-raven-center").judge(),
        "lax": lambda batch, panels: torch.ones(panels.shape[:2], dtype=torch.bool),
    }
    groups = judge_answers(artist := Copyist(batch), judges, [batch], 4, None)
    assert torch.equal(artist.shown[0], batch.panels[:, :8])
    strict = groups["strict"].mean("puzzle")
    assert strict.accepted.values.tolist() == [1, 1, 0, 0]
    controls = ["answer", "reconstruction", "wrong", "blank", "blend"]
    assert [strict[name] for name in controls] == [1, 1, 0, 0, 0]
    assert (strict.distinct, groups["lax"].distinct.mean()) == (1, 3)


def test_generate_stores_what_it_reports_and_draws_a_picture(store, tmp_path):
    trained = run(store, objective="world", task="i-raven-center")
    drawn = rpmbench.generate(
        trained, verifier="train", draws=2, out=tmp_path / "a.png", store=store
    )
    stored = tree(store, drawn)
    assert (drawn.run, drawn.n, stored["pictures"].sizes["draw"]) == (trained.id, 16, 2)
    for judge in ("symbolic", "verifier"):
        assert getattr(drawn, f"{judge}_accuracy") == stored[judge].accepted[:, 0].mean()
        assert set(drawn.controls[judge]) == {
            "answer",
            "reconstruction",
            "wrong",
            "blank",
            "eighth",
            "blend",
        }
    assert drawn.controls["symbolic"]["answer"] == 1
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.width > 400

    assert rpmbench.generate(trained, verifier=drawn.verifier, draws=2, store=store) == drawn
    assert [row.objective for row in rpmbench.table(store=store)] == ["world"]
    (row,) = rpmbench.table(store=store, metric="verifier")
    assert row.value == drawn.verifier_accuracy
    assert f"accepts {drawn.controls['verifier']['answer']:.1%} of true answers" in row.caveats[0]
    rpmbench.generate(trained, verifier=run(store), count=2, store=store)
    assert len(rpmbench.table(store=store, metric="verifier")) == 2


def test_the_options_never_reach_the_artist(store):
    trained = StoredRun.open(Store(store), run(store, objective="world"))
    batch = puzzles("i-raven-lr", 80)
    blanked = replace(batch, images=batch.images * (torch.arange(16) < 8)[:, None, None])
    first, other = (
        judge_answers(trained.trainable.artist(), {}, [each], 2, torch.Generator().manual_seed(0))[
            "pictures"
        ]
        for each in (batch, blanked)
    )
    assert first.drawn.equals(other.drawn)
    assert not first.drawn[:, 0].equals(first.drawn[:, 1])


@pytest.mark.parametrize(
    ("solver", "objective", "message"),
    [("dio", "diego", "only learned to choose"), ("scl", "world", "mixes their positions")],
)
def test_a_run_that_cannot_draw_is_refused_with_the_reason(store, solver, objective, message):
    with pytest.raises(UserError, match=message):
        rpmbench.generate(run(store, solver, objective), verifier="train", store=store)
    assert len(Store(store).ids()) == 1


def test_a_verifier_is_a_separate_run_that_learned_the_rules(store):
    trained = run(store, objective="world+diego", task="pgm-neutral")
    assert rpmbench.generate(trained, count=2, store=store).symbolic_accuracy is None
    refused = {
        "its own answers": trained,
        "did not learn the rules": run(store, objective="choice", task="pgm-neutral"),
        "pgm family": run(store),
    }
    for message, verifier in refused.items():
        with pytest.raises(UserError, match=message):
            rpmbench.generate(trained, verifier=verifier, store=store)


def test_the_heatmap_agrees_with_its_means(store, tmp_path):
    found = rpmbench.heatmap(run(store, task="i-raven-center"), out=tmp_path / "h.png", store=store)
    similarity = tree(store, found)["patterns"].similarity.values
    assert similarity.shape == (60, 60)
    assert similarity.diagonal() == pytest.approx(1, abs=1e-5)
    assert found.within == pytest.approx((similarity[:30, :30].sum() - 30) / (30 * 29), abs=1e-5)
    assert found.between == pytest.approx(similarity[30:, :30].mean(), abs=1e-5)
    assert (tmp_path / "h.png").exists()


def test_a_heatmap_does_not_take_a_shared_layout_for_shared_rules(store):
    untrained = run(
        store, "wren", "choice", task="i-raven", steps=0, set={"task.test": 1, "task.val": 1}
    )
    assert rpmbench.heatmap(untrained, store=store).within < 0.2

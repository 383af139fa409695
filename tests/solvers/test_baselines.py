from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import rpmbench
from rpmbench.api.plugin import PHASES
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.nn import Reading
from rpmbench.solvers.baselines.blocks import AdaptivePool
from rpmbench.solvers.baselines.predrnet import Dropout
from tests.rpmbench.training.test_loop import puzzles

PARAMETERS = {
    "scl": 137_286,
    "rel-base": 1_226_673,
    "mrnet": 5_162_212,
    "predrnet": 1_277_889,
    "wren": 1_216_173,
    "copinet": 1_685_949,
}
NETWORKS = ["dio", *PARAMETERS]
OWN_TERM = {"choice": "choice", "brando": "down", "world": "weighted", "diego": "rule"}


def built(solver, preset="quick", objective="choice", task="i-raven"):
    return Experiment.named(solver, objective, task, preset, "own").build(0)


@pytest.mark.parametrize("solver", PARAMETERS)
def test_the_published_form_has_the_published_size(solver):
    assert (
        sum(weight.numel() for weight in built(solver, "paper").parameters()) == PARAMETERS[solver]
    )


@pytest.mark.parametrize(("solver", "preset"), [*product(PARAMETERS, ["standard", "paper"])])
def test_the_larger_presets_stay_on_their_device_with_every_objective(solver, preset):
    meta = torch.device("meta")
    trainable = built(solver, preset, "brando+diego+world", "pgm-neutral").to(meta)
    terms = trainable(puzzles("pgm-neutral", trainable.model.pixels, meta)[:2], "refine")
    assert {term.device for term in terms.values()} == {meta}
    assert set(OWN_TERM.values()) <= set(terms)


@pytest.mark.parametrize("task", ["i-raven", "pgm-neutral"])
@pytest.mark.parametrize("objective", OWN_TERM)
@pytest.mark.parametrize("solver", NETWORKS)
def test_every_network_learns_from_every_objective(solver, objective, task):
    experiment = Experiment.named(solver, objective, task, "quick", "own")
    experiment = experiment.with_settings({"train.steps": 3, "train.refine_from": 0.4})
    trainable = experiment.build(0)
    batch = puzzles(task, trainable.model.pixels)[:2]
    for stage in experiment.solver.stages(trainable, experiment.recipe):
        for index in range(stage.steps):
            assert all(value.isfinite() for value in stage.step(batch, index).values())

    trainable.zero_grad()
    trainable(batch, "refine")[OWN_TERM[objective]].backward()
    weights = trainable.model.named_parameters()
    reached = {
        name.split(".")[0]
        for name, weight in weights
        if weight.grad is not None and weight.grad.any()
    }
    assert "encoder" in reached
    assert len(reached) > 1


@pytest.mark.parametrize("solver", registry().solvers.offers)
def test_every_built_in_solver_passes_the_check(solver):
    findings = rpmbench.check(solver, device="cpu")
    assert findings.passed, findings
    verdicts = {finding.check: finding.verdict for finding in findings}
    assert (verdicts["other options"] == "note") == (solver in ("copinet", "blind"))
    assert (verdicts["with world"] == "ok") == (solver in NETWORKS)


def test_blind_never_sees_the_context():
    panels = torch.rand(2, 16, 40, 40, requires_grad=True)
    built("blind").model(panels).square().sum().backward()
    assert panels.grad.abs().sum((0, 2, 3)).bool().tolist() == [False] * 8 + [True] * 8


@torch.no_grad()
def test_wren_equals_its_sum_over_eighty_pairs():
    model = built("wren", "paper").model.eval()
    tokens = torch.randn(16, model.shape.tokens, model.shape.width)
    tagged = torch.cat([tokens.flatten(1), torch.eye(9)[[*range(8), *[8] * 8]]], dim=1)
    panels, expected = model.embed(tagged), []
    for option in range(8, 16):
        pairs = [
            pair for pair in product([*range(8), option], repeat=2) if pair != (option, option)
        ]
        total = model.relate(model.join(panels[torch.tensor(pairs)].flatten(1))).sum(0)
        expected.append(model.score(model.hidden(total))[0])
    torch.testing.assert_close(
        model.reason(tokens[None, :8], tokens[None, 8:]).scores[0], torch.stack(expected)
    )


@pytest.mark.parametrize("phase", PHASES)
def test_mrnets_heads_count_alike_and_then_by_their_confidence(phase):
    sides, answer = torch.randn(1, 8, 3), torch.tensor([2])
    chances = torch.where(torch.arange(8)[:, None] == 2, sides.sigmoid(), 1 - sides.sigmoid())
    weights = chances.softmax(2) if phase == "refine" else 1 / 3
    terms = built("mrnet").model.choice_loss(
        Reading(sides[..., 0], side_scores=sides), answer, phase
    )
    torch.testing.assert_close(terms["scales"], -(weights * chances.log()).sum() / 8)
    torch.testing.assert_close(terms["choice"], -chances[..., 0].log().mean())


def test_predrnets_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.1)(torch.ones(8, 16, 20, 40))
    assert dropped.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert dropped.mean().item() == pytest.approx(1, abs=0.005)


@given(st.integers(1, 300), st.integers(1, 40))
def test_pooling_is_torchs_adaptive_pooling_for_any_sizes(length, pooled):
    signal = torch.randn(2, 3, length, generator=torch.manual_seed(0))
    torch.testing.assert_close(
        AdaptivePool(pooled)(signal), torch.nn.AdaptiveAvgPool1d(pooled)(signal)
    )

import math
from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F

from rpmbench.engine.experiment import Experiment
from rpmbench.nn import Pass, Reading
from rpmbench.plugins.brando.memory import Memory
from rpmbench.plugins.brando.network import Inventor
from rpmbench.plugins.brando.settings import PRESETS, BrandoSettings
from tests.rpmbench.training.test_loop import puzzles


def built(preset="quick", **changes):
    experiment = Experiment.named("dio", "brando", "raven-lr", preset, "own")
    experiment = experiment.with_settings(
        {key.replace("_", ".", 1): value for key, value in changes.items()}
    )
    return experiment, experiment.build(0)


def log_sum_exp(values):
    return math.log(sum(map(math.exp, values)))


@pytest.mark.parametrize("literal", [False, True])
def test_both_losses_equal_their_formulas(literal):
    form = {"solver_loss": "literal", "brando_weight": 1} if literal else {"solver_delta": 0.01}
    _, trainable = built(**form)
    batch, scores = puzzles("raven-lr", 80)[:3], torch.randn(3, 12)
    ups, downs = [], []
    for row, answer in zip(scores.tolist(), batch.answer.tolist(), strict=True):
        wrong, invented = row[:answer] + row[answer + 1 : 8], row[8:]
        ups.append(log_sum_exp(wrong + invented) - row[answer])
        downs += [log_sum_exp(wrong) - option for option in invented]
    if not literal:
        ups, downs = ([math.log1p(100 * math.exp(m)) for m in own] for own in (ups, downs))

    seen = Pass(batch, torch.empty(3), Reading(scores))
    up = trainable.model.choice_loss(seen.reading, batch.answer, "refine")["choice"]
    down = trainable.stack[0].losses(trainable.network, seen, "refine")["down"]
    assert up.item() == pytest.approx(sum(ups) / 3, rel=1e-5)
    assert down.item() == pytest.approx((1 if literal else 0.1) * sum(downs) / 12, rel=1e-5)


@pytest.mark.parametrize(("detach", "drifts"), [(False, False), (True, True)])
def test_by_default_raising_every_score_together_gains_nothing(detach, drifts):
    _, trainable = built(brando_detach=detach)
    scores = torch.randn(3, 12, requires_grad=True)
    seen = Pass(puzzles("raven-lr", 80)[:3], torch.empty(3), Reading(scores))
    trainable.stack[0].losses(trainable.network, seen, "refine")["down"].backward()
    assert (scores.grad.sum().abs() > 1e-4) == drifts


def test_the_published_network_has_its_size():
    assert (
        sum(weight.numel() for weight in Inventor(BrandoSettings(), 128).parameters()) == 1_191_433
    )


def test_an_invented_option_depends_on_its_own_context_alone():
    inventor = Inventor(PRESETS["standard"], 8)
    inventor(torch.randn(4, 8, 3, 8))
    for layer in inventor.layers:
        layer.memory.settle()  # so that there is something to read
    context = torch.randn(4, 8, 3, 8, requires_grad=True)
    torch.manual_seed(0)
    before = inventor(context)
    before[2, :, 1].sum().backward()
    assert context.grad.abs().sum((1, 3)).nonzero().tolist() == [[2, 1]]

    others_changed = torch.randn_like(context)
    others_changed[2] = context[2]
    torch.manual_seed(0)  # the first call's writes must not have reached the memory either
    torch.testing.assert_close(inventor(others_changed)[2], before[2])


def test_each_invented_option_is_scored_against_its_own_puzzle(monkeypatch):
    _, trainable = built()
    brando, seen = trainable.stack[0], []
    monkeypatch.setattr(brando, "invent", lambda context, phase: context[:, 5:])
    monkeypatch.setattr(brando, "losses", lambda network, shown, phase: seen.append(shown) or {})
    trainable(puzzles("raven-lr", 80), "refine")
    tokens, scores = seen[0].tokens, seen[0].reading.scores
    alone = [
        trainable.network.reason(puzzle[None, :8], puzzle[None, 5:8]).scores for puzzle in tokens
    ]
    torch.testing.assert_close(scores[:, 8:], torch.cat(alone))


def test_the_memory_follows_the_delta_rule():
    memory, matrix, normaliser = Memory(1, 2, decay=0.9), torch.zeros(2, 2), torch.full((2,), 1e-9)
    for _ in range(2):
        keys, values = torch.randn(2, 5, 9, 2)
        memory.write(keys[:2], values[:2])
        memory.write(keys[2:], values[2:])
        memory.settle()
        added, mass = torch.zeros(2, 2), torch.zeros(2)
        for key, value in zip(F.elu(keys.flatten(0, 1)) + 1, values.flatten(0, 1), strict=True):
            added += key.outer(value - key @ matrix / (key @ normaliser)) / 5
            mass += key / 5
        matrix, normaliser = 0.9 * matrix + added, 0.9 * normaliser + mass
    query = torch.randn(2)
    features = F.elu(query) + 1
    torch.testing.assert_close(memory.read(query), features @ matrix / (features @ normaliser))


def test_without_memory_nothing_is_kept():
    inventor = Inventor(replace(PRESETS["quick"], memory=False), 8)
    assert set(inventor.state_dict()) == set(dict(inventor.named_parameters()))


def test_the_reasoner_stands_still_on_every_second_step():
    experiment, trainable = built(train_refine_from=0, train_warmup=0)
    (stage,), batch = (
        experiment.solver.stages(trainable, experiment.recipe),
        puzzles("raven-lr", 80),
    )

    def moved(index):
        before = {name: value.clone() for name, value in trainable.state_dict().items()}
        stage.step(batch, index)
        after = trainable.state_dict()
        return {name.split(".")[1] for name in after if not torch.equal(before[name], after[name])}

    everything = {"encoder", "lines", "patterns", "consistency", "brando"}
    assert [moved(index) for index in range(3)] == [everything, {"encoder", "brando"}, everything]


def test_invented_options_shift_no_batch_norm():
    _, trainable = built(solver_reasoner="transformer", solver_depth=1)
    norm = trainable.model.lines[0].branch[2]
    trainable(puzzles("raven-lr", 80)[:2], "refine")
    assert (norm.num_batches_tracked, norm.training) == (0, True)

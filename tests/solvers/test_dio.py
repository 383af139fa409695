import math
from dataclasses import astuple, replace

import pytest
import torch
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode

from rpmbench import UserError
from rpmbench.discovery.registry import registry
from rpmbench.nn import Reading
from rpmbench.solvers.dio import Dio
from rpmbench.solvers.dio.network import DioNetwork
from rpmbench.solvers.dio.settings import DioSettings
from rpmbench.solvers.dio.subsets import subsets

from . import literal

SMALL = DioSettings(pixels=16, tokens=4, width=8, pattern_width=12, hidden=10, heads=2, noise=0)
FORMS = {
    "published": SMALL,
    "one layer": replace(SMALL, depth=1),
    "rows only": replace(SMALL, axes="rows"),
    "axes apart": replace(SMALL, axes="apart"),
    "no combinations": replace(SMALL, combinations=False),
    "light": replace(SMALL, encoder="convolution", reasoner="light"),
    "light, rows only": replace(SMALL, reasoner="light", axes="rows"),
}


def preset(name, task="pgm-neutral"):
    return Dio().preset(name, registry().tasks.find(task).info)[0]


def network(settings):
    """With running statistics that have moved, so that they matter."""
    torch.manual_seed(0)
    built = DioNetwork(settings)
    built(panels(settings))
    return built.eval()


def panels(settings, options=8, puzzles=3):
    return torch.rand(puzzles, 8 + options, settings.pixels, settings.pixels)


def read(built, given):
    tokens = built.encode(given)[0]
    reading = built.reason(tokens[:, :8], tokens[:, 8:])
    return reading.scores, reading.patterns, reading.token_scores


def count(module):
    return sum(weight.numel() for weight in module.parameters())


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", [1, 8, 11])
def test_the_savings_leave_the_reading_unchanged(form, options):
    built, given = network(FORMS[form]), panels(SMALL, options)
    assert_close(read(built, given), literal.read(built, given))


@pytest.mark.parametrize("name", ["quick", "standard", "paper"])
def test_each_preset_equals_its_literal_form(name):
    built, given = network(preset(name)), panels(preset(name), puzzles=1)
    with torch.no_grad():
        assert_close(read(built, given), literal.read(built, given), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("form", ["published", "light, rows only"])
def test_the_savings_leave_training_gradients_unchanged(form, monkeypatch):
    monkeypatch.setattr("rpmbench.nn.attention.TOKENS_AT_ONCE", {"cpu": 100})
    built, given = network(replace(FORMS[form], norm="layer")).train(), panels(SMALL)

    def gradients(outputs):
        return torch.autograd.grad(
            sum(output.square().mean() for output in outputs), built.parameters()
        )

    assert_close(gradients(read(built, given)), gradients(literal.read(built, given)))


def test_the_published_form_has_the_published_size():
    built = DioNetwork(preset("paper"))
    modules = (built.encoder, built.lines, built.patterns, built.consistency)
    assert list(map(count, modules)) == [350_976, 276_160, 298_112, 297_600 + 33_794]
    assert count(DioNetwork(replace(preset("paper"), combinations=False))) == 1_256_642


def test_the_published_form_makes_every_saving():
    plan = subsets(8, "mixed", True, torch.device("cpu"))
    assert [tuple(table.shape) for table in astuple(plan)] == [(20, 3), (65, 4), (65, 20), (8, 9)]
    with FlopCounterMode(display=False) as counter:
        DioNetwork(preset("paper")).to("meta")(torch.empty(1, 16, 80, 80, device="meta"))
    flops = counter.get_flop_counts()["Global"]
    masked = 3 / 4 * (flops[torch.ops.aten.bmm] + flops[torch.ops.aten.baddbmm])  # between heads
    assert sum(flops.values()) - masked == pytest.approx(7.07e9, rel=0.005)


def test_the_published_form_keeps_little_for_the_backward_pass():
    kept = {}

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        DioNetwork(preset("paper"))(torch.rand(1, 16, 80, 80))
    assert sum(storage.nbytes() for storage in kept.values()) < 100e6  # 210 MB without forgetting


@pytest.mark.parametrize("form", ["published", "light"])
def test_a_score_depends_on_no_other_option_or_puzzle(form):
    built, given = network(FORMS[form]), panels(SMALL)
    scores, order = built(given), torch.randperm(8)
    assert_close(built(given[:, [*range(8), *(8 + order)]]), scores[:, order])
    assert_close(built(given[1:2, :9]), scores[1:2, :1])


def test_noise_is_added_in_training_only():
    built, given = network(replace(SMALL, noise=1.0, norm="layer")), panels(SMALL)
    assert torch.equal(built(given), built(given))
    assert not torch.allclose(built.train()(given), built(given))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"loss": "literal"}, math.log(6 + math.e) - 3),
        ({"delta": 1.0}, -math.log(math.exp(3) / (6 + math.e + math.exp(3)))),
        ({"delta": 1e-5}, math.log(1 + (6 + math.e) / math.exp(3) / 1e-5)),
    ],
)
def test_the_choice_loss(changes, expected):
    scores = torch.tensor([[0, 0, 3, 0, 1, 0, 0, 0], [1, 0, 0, 0, 0, 0, 0, 3.0]])
    built = DioNetwork(replace(SMALL, **changes))
    terms = built.choice_loss(Reading(scores), torch.tensor([2, 7]), "base")
    assert terms["choice"].item() == pytest.approx(expected)


@pytest.mark.parametrize("changes", [{"tokens": 5}, {"pixels": 17}, {"heads": 5}])
def test_sizes_that_do_not_fit_are_refused_by_name(changes):
    with pytest.raises(UserError, match=f"solver.{next(iter(changes))}"):
        replace(SMALL, **changes)

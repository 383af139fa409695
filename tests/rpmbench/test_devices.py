import pytest
import torch

from rpmbench import UserError, devices
from rpmbench.experiment import Experiment
from tests.rpmbench.training.test_loop import puzzles

CPU = torch.device("cpu")


PROBES = {
    "torch.cpu.get_capabilities": ({"avx512_bf16": True}, {"avx512_f": True}),
    "torch.backends.cpu.get_cpu_capability": ("AVX512", "AVX2"),
    "torch.ops.mkldnn._is_mkldnn_bf16_supported": (True, False),
}


@pytest.mark.parametrize("lacking", PROBES)
def test_bf16_is_used_where_it_is_native_and_never_emulated(monkeypatch, lacking):
    for probe, (native, _) in PROBES.items():
        monkeypatch.setattr(probe, lambda native=native: native)
    assert [devices.precision(name, CPU) for name in ("auto", "fp32")] == ["bf16", "fp32"]
    monkeypatch.setattr(lacking, lambda: PROBES[lacking][1])
    assert devices.precision("auto", CPU) == "fp32"
    with pytest.raises(UserError, match="could only emulate"):
        devices.precision("bf16", CPU)


def test_an_unknown_precision_is_refused():
    with pytest.raises(UserError, match="Did you mean 'bf16'"):
        devices.precision("bfloat16", CPU)


@pytest.mark.parametrize("preset", ["quick", "paper"])
def test_bf16_changes_the_losses_a_little_and_the_scores_not_at_all(preset):
    def outcome(precision):
        learner = Experiment.named("dio", "diego", "i-raven", preset, "own").build(0).eval()
        learner.precision = precision
        with torch.no_grad():
            return learner(batch, "base"), learner.assess(batch)[0]

    batch = puzzles("raven-center", 80)[:1]
    (rough, rough_scores), (exact, scores) = outcome("bf16"), outcome("fp32")
    assert rough["rule"] != exact["rule"]
    torch.testing.assert_close(rough, exact, rtol=0.02, atol=0)
    assert torch.equal(rough_scores, scores)

from contextlib import suppress

import pytest
import torch

from rpmbench import UserError
from rpmbench.engine.experiment import Experiment
from rpmbench.runtime import devices, distributed
from tests.processes import exit_codes, start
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
        experiment = Experiment.named("dio", "diego", "i-raven", preset, "own")
        trainable = experiment.build(0, precision).eval()
        with torch.no_grad():
            return trainable(batch, "base"), trainable.assess(batch)[0]

    batch = puzzles("raven-center", 80)[:1]
    (rough, rough_scores), (exact, scores) = outcome("bf16"), outcome("fp32")
    assert rough["rule"] != exact["rule"]
    torch.testing.assert_close(rough, exact, rtol=0.02, atol=0)
    assert torch.equal(rough_scores, scores)


ALLOWANCES = {
    "nothing": "pass",
    "the old switch": "torch.set_float32_matmul_precision('high')",
    "bf16": "torch.set_float32_matmul_precision('medium'); torch.backends.cudnn.allow_tf32 = False",
    "the new switch": "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
    "the switch for all": "torch.backends.fp32_precision = 'tf32'",
}


def switches():
    """What each reads as. An old one cannot be read while a new one disagrees."""
    old = ["get_float32_matmul_precision()", "backends.cudnn.allow_tf32"]
    new = ["cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv"]
    found = dict.fromkeys([*old, *(f"backends.{name}.fp32_precision" for name in new)])
    for name in found:
        with suppress(RuntimeError):
            found[name] = eval(f"torch.{name}")
    return list(found.values())


def score_after(allowance):
    exec(allowance)
    before = switches()
    with devices.full_precision():
        assert switches() == ["highest", False, *["ieee"] * 5]
        with torch.backends.cudnn.flags(enabled=False):  # as some solvers do
            pass
    assert switches() == before


def test_full_precision_overrules_the_caller_and_then_restores_her_settings():
    processes = [start(score_after, allowance) for allowance in ALLOWANCES.values()]
    assert dict(zip(ALLOWANCES, exit_codes(*processes), strict=True)) == dict.fromkeys(
        ALLOWANCES, 0
    )


@pytest.mark.parametrize(("cards", "allotted"), [(1, "0"), (0, "1")], ids=["old driver", "slurm"])
def test_a_card_that_torch_cannot_use_is_not_passed_over(monkeypatch, cards, allotted):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", allotted)
    with pytest.raises(UserError, match=r"There is a GPU.*--device cpu"):
        devices.choose("auto")
    assert devices.choose("cpu") == CPU


def test_a_card_that_is_too_old_is_named_as_the_cause():
    with pytest.raises(UserError, match="has no code for this GPU"), devices.explaining_failures():
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")


def test_torchrun_needs_a_card_for_each_process(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, value in {"TORCHELASTIC_RUN_ID": "a", "LOCAL_WORLD_SIZE": "4"}.items():
        monkeypatch.setenv(name, value)
    with (
        pytest.raises(UserError, match="--nproc-per-node 2"),
        distributed.process_group(torch.device("cuda")),
    ):
        pass

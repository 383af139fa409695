import os
import subprocess
import sys

import pytest
import torch

from rpmbench import UserError, devices
from rpmbench.experiment import Experiment
from tests.rpmbench.training.test_loop import puzzles

CPU = torch.device("cpu")


def test_bf16_is_never_emulated(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True})
    assert devices.precision("auto", CPU) == "fp32"
    with pytest.raises(UserError, match="could only emulate"):
        devices.precision("bf16", CPU)


def test_a_processor_that_is_held_to_avx2_trains_in_fp32():
    code = "from rpmbench.devices import *; print(precision('auto', torch.device('cpu')))"
    held = {**os.environ, "ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=held).strip() == b"fp32"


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

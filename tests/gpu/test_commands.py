"""Every command that takes a device, briefly."""

import numpy as np
import pytest
import torch

import rpmbench
from tests.rpmbench.commands.test_run import run, tree

SMALL = {"train.batch": 2, "task.val": 2, "task.test": 4}


def test_a_run_is_trained_scored_drawn_and_mapped_on_the_gpu(store, tmp_path):
    result = run(store, objective="diego+world", steps=2, set=SMALL)
    assert result.environment["device"] == "cuda"
    where = {"device": "cuda", "store": store}
    assert rpmbench.eval(result, task="raven-lr", **where).environment["device"] == "cuda"
    judge = run(store, objective="verifier", steps=1, set=SMALL)
    drawn = rpmbench.generate(result, draws=2, verifier=judge, out=tmp_path / "a.png", **where)
    assert drawn.controls["symbolic"]["answer"] == 1
    assert -1 <= rpmbench.heatmap(result, **where).within <= 1
    assert run(store, objective="diego+world", steps=2, set=SMALL) == result
    assert run(store, objective="diego+world", steps=0, init=result, set=SMALL).init == result.id


def test_the_neuro_symbolic_solver_is_trained_and_draws_on_the_gpu(store):
    result = run(store, "svae-cmrb", "choice", steps=4, set=SMALL, device="cuda")
    drawn = rpmbench.generate(result, draws=1, device="cuda", store=store)
    assert drawn.controls["symbolic"]["answer"] == 1


def test_venn_is_trained_on_the_gpu_and_scores_as_on_the_cpu(store):
    result = run(store, "venn", "diego", "pgm-neutral", steps=5, set=SMALL, device="cuda")
    on_cpu = rpmbench.eval(result, device="cpu", store=store)
    found, expected = (tree(store, scored)["test"].scores for scored in (result, on_cpu))
    assert abs(found - expected).max() < 1e-3 * abs(expected).max()


def test_a_solver_is_checked_on_the_gpu():
    findings = rpmbench.check("blind", device="cuda")
    assert findings.passed, findings


@pytest.fixture
def tf32():
    torch.set_float32_matmul_precision("high")
    yield
    torch.set_float32_matmul_precision("highest")


@pytest.mark.usefixtures("tf32")
def test_the_gpu_scores_as_the_cpu_does_even_if_tf32_is_allowed(store):
    result = run(store, "copinet", "choice", set=SMALL, device="cuda")
    on_cpu = rpmbench.eval(result, device="cpu", store=store)
    found, expected = (tree(store, scored)["test"] for scored in (result, on_cpu))
    assert np.array_equal(found.context, expected.context)
    assert abs(found.scores - expected.scores).max() < 1e-5 * abs(expected.scores).max()
    assert torch.get_float32_matmul_precision() == "high"


def test_official_files_are_trained_on(store, samples):
    options = {"task": "pgm-heldout-triple-pairs", "data": samples / "pgm", "device": "cuda"}
    result = run(store, steps=6, set=SMALL, **options)
    assert (result.data, result.environment["device"]) == ("files", "cuda")
    assert len(rpmbench.table(store=store)) == 1

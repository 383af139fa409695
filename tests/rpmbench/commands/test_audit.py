import shutil

import numpy as np
import pytest
from scipy.stats import chisquare

import rpmbench


def test_the_vote_finds_ravens_bias_and_not_i_ravens():
    raven, impartial = (
        rpmbench.data_audit(task=f"{name}-center", count=300) for name in ("raven", "i-raven")
    )
    assert raven.splits["test"].blind_accuracy > 0.6
    assert impartial.splits["test"].blind_accuracy < 0.2
    assert set(raven.shared.values()) == {0}
    assert "which are not all" in str(raven)
    test = raven.splits["test"]
    assert (sum(test.answers), test.duplicate_answers) == (300, 0)
    assert test.balance == pytest.approx(chisquare(test.answers).pvalue, rel=1e-4)


def test_planted_faults_are_counted(exported, tmp_path):
    folder = (
        shutil.copytree(exported("i-raven-lr"), tmp_path / "files")
        / "left_center_single_right_center_single"
    )
    with np.load(folder / "RAVEN_0_train.npz") as file:
        arrays = dict(file)
    arrays["image"][8 + (arrays["target"] + 1) % 8] = arrays["image"][8 + arrays["target"]]
    for number in (8, 9):
        np.savez(folder / f"RAVEN_{number}_test.npz", **arrays)
    audit = rpmbench.data_audit(task="i-raven-lr", data=folder.parent)
    test = audit.splits["test"]
    assert (test.duplicate_options, test.duplicate_answers, test.repeated_contexts) == (2, 2, 1)
    assert not audit.sampled
    assert audit.shared == {"train and val": 0, "train and test": 2, "val and test": 0}


@pytest.mark.parametrize(
    ("first", "other"), [("RAVEN", "I-RAVEN"), ("RAVEN", "RAVEN-FAIR"), ("I-RAVEN", "RAVEN-FAIR")]
)
def test_the_overlap_between_the_sample_archives_is_found(samples, unpacked, first, other):
    def contexts(name):
        for path in unpacked(f"raven/{name}.tar.xz").rglob("*.npz"):
            with np.load(path) as file:
                yield file["image"][:8].tobytes()

    known = set(contexts(other))
    audit = rpmbench.data_audit(
        task=first.lower(),
        data=samples / f"raven/{first}.tar.xz",
        other_task=other.lower(),
        other_data=samples / f"raven/{other}.tar.xz",
    )
    found = sum(count for pair, count in audit.shared.items() if "other" in pair)
    assert found == sum(context in known for context in contexts(first)) > 0

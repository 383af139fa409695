"""The options tell the three datasets apart, where neither a name nor an xml file does."""

import json
import shutil

import numpy as np
import pytest

import rpmbench
from rpmbench import UserError
from rpmbench.tasks.raven.vocabulary import DATASETS

pytestmark = pytest.mark.usefixtures("cache_folder")


def anonymous(source, home, pattern="*/*.npz"):
    """With nothing but the arrays that are needed."""
    home.mkdir(exist_ok=True)
    for file in source.glob(pattern):
        with np.load(file) as npz:
            arrays = {key: npz[key] for key in ("image", "target", "meta_matrix", "structure")}
        np.savez(home / file.name, **arrays)
    return home


def test_a_dataset_with_no_other_sign_is_known_by_its_options(dataset, exported, tmp_path, capsys):
    folder = anonymous(exported(f"{dataset}-center", 40), tmp_path / "dataset")
    rpmbench.data_import(task=f"{dataset}-center", data=folder, pixels=40)
    assert "cannot tell" not in capsys.readouterr().err
    for other in set(DATASETS) - {dataset}:
        with pytest.raises(UserError, match=f"holds {dataset} puzzles, not {other}, as a blind"):
            rpmbench.data_import(task=f"{other}-center", data=folder, pixels=40)


def test_one_split_from_another_dataset_is_found(exported, tmp_path):
    folder = anonymous(exported("i-raven-center", 40), tmp_path / "dataset")
    anonymous(exported("raven-center", 40), folder, "*/*_test.npz")
    with pytest.raises(UserError, match="holds raven puzzles in its test split, not i-raven"):
        rpmbench.data_import(task="i-raven-center", data=folder, pixels=40)


def test_too_few_puzzles_are_said_to_be_so_and_copies_add_nothing(exported, tmp_path, capsys):
    folder = anonymous(exported("raven-center", 40), tmp_path / "dataset", "*/RAVEN_[01]_*.npz")
    for number in range(2, 20):
        shutil.copy(folder / "RAVEN_0_train.npz", folder / f"RAVEN_{number}_train.npz")
    rpmbench.data_import(task="i-raven-center", data=folder, pixels=40)
    assert "2 puzzles at 40 pixels are too few" in capsys.readouterr().err


def test_a_cache_that_was_never_checked_lets_no_wrong_dataset_through(exported):
    cache = rpmbench.data_import(task="raven-center", data=exported("raven-center", 40), pixels=40)
    about = json.loads((cache / "rpmbench-cache.json").read_text())
    about.pop("notes", None)
    (cache / "rpmbench-cache.json").write_text(json.dumps(about | {"task": "i-raven-center"}))
    with pytest.raises(UserError, match="holds raven puzzles, not i-raven"):
        rpmbench.data_import(task="i-raven-center", data=cache, pixels=40)


def test_official_files_are_confirmed(dataset, samples, capsys):
    rpmbench.data_import(task=dataset, data=samples / f"raven/{dataset.upper()}.tar.xz", pixels=40)
    assert "cannot tell" not in capsys.readouterr().err

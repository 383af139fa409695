import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.tasks.raven.reader import RavenReader
from rpmbench.tasks.raven.vocabulary import DATASETS, FOLDERS, RULES


def label(rule):
    name = rule.get("name").lower().replace("_", "-")
    on_layout = rule.get("attr") in ("Number", "Position")
    return f"{name}-{rule.get('attr').lower()}" if on_layout else name


def test_official_files_are_read_as_their_xml_describes_them(dataset, samples, unpacked):
    archive = f"raven/{dataset.upper()}.tar.xz"
    task = registry().tasks.find(dataset)
    splits = open_splits(task, task.settings.whole(), samples / archive, 160)
    assert {name: len(split) for name, split in splits.items()} == {
        "train": 42,
        "val": 14,
        "test": 14,
    }
    for name, split in splits.items():
        for puzzle in split.take(np.arange(len(split)), torch.device("cpu")).split(1):
            folder = unpacked(archive) / FOLDERS[task.info.configurations[puzzle.configuration]]
            file = folder / f"RAVEN_{puzzle.number.item()}_{name}.npz"
            with np.load(file) as npz:
                assert np.array_equal(puzzle.images[0], npz["image"])
                assert puzzle.answer.item() == npz["target"]
            groups = ElementTree.parse(file.with_suffix(".xml")).iter("Rule_Group")
            spelt = [
                [values[index] for values, index in zip(RULES.factors.values(), row, strict=True)]
                for row in puzzle.rules[0]
                if row[0] >= 0
            ]
            assert spelt == [list(map(label, group)) for group in groups]


def test_files_of_the_published_download_are_read(samples):
    task, archive = registry().tasks.find("raven-oig"), samples / "raven/RAVEN-10000-sample.tar.xz"
    assert len(open_splits(task, task.settings.whole(), archive, 40)["train"]) == 2


@pytest.mark.parametrize("official", [True, False])
def test_one_dataset_is_never_taken_for_another(dataset, official, request, exported, tmp_path):
    source = exported(f"{dataset}-center")
    if official:
        source = request.getfixturevalue("unpacked")(f"raven/{dataset.upper()}.tar.xz")
    anonymous = shutil.copytree(source / "center_single", tmp_path / "puzzles" / "center_single")
    rpmbench.data_import(task=f"{dataset}-center", data=anonymous)
    for other in set(DATASETS) - {dataset}:
        with pytest.raises(
            UserError, match=rf"not {other}, as center_single/RAVEN_0_train\.\w+ sh"
        ):
            rpmbench.data_import(task=f"{other}-center", data=anonymous)


def test_the_name_decides_only_where_the_files_cannot(exported, tmp_path):
    folder = shutil.copytree(exported("i-raven-center"), tmp_path / "RAVEN-10000")
    rpmbench.data_import(task="i-raven-center", data=folder)
    for xml in folder.glob("*/*.xml"):
        xml.unlink()
    with pytest.raises(UserError, match="is named like raven"):
        rpmbench.data_import(task="i-raven-center", data=folder)


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("raven", ["RAVEN", "RAVEN-10000", "raven.zip", "RAVEN-10000-release.zip"]),
        ("i-raven", ["I-RAVEN", "i_raven", "IRAVEN.tar.gz", "Balanced-RAVEN", "I-RAVEN-1050"]),
        ("raven-fair", ["RAVEN-F", "RAVEN-FAIR.tar.xz", "raven_fair"]),
        (None, ["data", "raven-files", "raven_experiments"]),
    ],
)
def test_datasets_are_known_by_their_usual_names(expected, names):
    reader = RavenReader("raven", ["center"])
    assert [reader.dataset_named(name) for name in names] == [expected] * len(names)


def test_pgm_files_are_called_what_they_are(exported):
    with pytest.raises(UserError, match=r"such as puzzles/PGM_neutral_.* PGM files"):
        rpmbench.data_import(task="raven", data=exported("pgm-neutral"))

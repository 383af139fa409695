import json
import shutil

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry
from rpmbench.tasks.pgm.vocabulary import ARCHIVES, RULES

OFFICIAL = "pgm/attr.rel.pairs.tar.gz"


def splits(path, name="pgm-neutral", pixels=40):
    task = registry().tasks.find(name)
    return open_splits(task, task.settings.whole(), path, pixels)


def rewrite(folder, **changes):
    for file in folder.glob("*.npz"):
        with np.load(file) as npz:
            arrays = {key: changes.get(key, np.copy)(npz[key]) for key in npz}
        np.savez(file, **arrays)
    return folder


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported("pgm-neutral"), tmp_path / "neutral")


def test_official_files_are_read_with_their_triples(samples):
    decoded = {
        record["file"]: record for record in json.loads((samples / "pgm/decoded.json").read_text())
    }
    found = splits(samples / OFFICIAL, "pgm-heldout-triple-pairs", 160)
    assert [len(split) for split in found.values()] == [100, 51, 52]
    for name, split in found.items():
        for puzzle in split.take(np.arange(len(split)), torch.device("cpu")).split(1):
            known = decoded[f"PGM_attr.rel.pairs_{name}_{puzzle.number.item()}.npz"]
            triples = [
                [thing, attribute, values[index]]
                for thing, row in zip(RULES.slots, puzzle.rules[0], strict=True)
                for (attribute, values), index in zip(RULES.factors.items(), row, strict=True)
                if index > 0
            ]
            assert sorted(triples) == sorted(known["triples"])
            assert puzzle.answer.item() == known["target"]
            assert (puzzle.images[0, :, 159, 0] < 128).all(), "every real panel has this speck"


def test_repacked_files_are_the_same_puzzles(folder):
    official = splits(folder)["train"].fingerprint
    rewrite(folder, image=lambda image: image.reshape(16, 160, 160).astype(np.uint8))
    assert splits(folder)["train"].fingerprint == official


@pytest.mark.parametrize(
    "scramble",
    [
        lambda image: image.transpose(2, 0, 1),
        lambda image: image.reshape(16, 160, 160).transpose(1, 2, 0),
    ],
    ids=["transposed when repacked", "truly channels last"],
)
def test_scrambled_panels_are_refused(folder, scramble):
    with pytest.raises(UserError, match="has scrambled panels"):
        splits(rewrite(folder, image=scramble))


def test_rule_labels_that_disagree_are_refused(folder):
    with pytest.raises(UserError, match="contradicts"):
        splits(rewrite(folder, relation_structure=np.fliplr))


@pytest.mark.parametrize("regime", sorted(set(ARCHIVES) - {"heldout-triple-pairs"}))
def test_another_regimes_files_are_called_what_they_are(exported, regime):
    with pytest.raises(UserError, match="another regime: use --task pgm-heldout-triple-pairs"):
        rpmbench.data_import(task=f"pgm-{regime}", data=exported("pgm-heldout-triple-pairs"))


def test_a_regime_picks_its_archive_from_a_folder_of_them(folder, tmp_path):
    (archives := tmp_path / "archives").mkdir()
    shutil.make_archive(str(archives / "neutral"), "gztar", tmp_path, "neutral")
    for other in ("attr.rels", "attrs.pairs"):
        (archives / f"{other}.tar.gz").write_bytes(b"never opened")
    assert splits(archives)["test"].fingerprint == splits(folder)["test"].fingerprint
    with pytest.raises(UserError, match=r"no dataset named extrapolation.*attr\.rels\.tar\.gz"):
        splits(archives, "pgm-extrapolation")

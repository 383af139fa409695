"""Finding the user's files wherever they are, and refusing the bad ones."""

import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.discovery.registry import registry

TASK = "i-raven-center"
FILE = "center_single/RAVEN_3_train.npz"

pytestmark = pytest.mark.usefixtures("cache_folder")


def opened(path, task=TASK, splits=("train", "val", "test"), **settings):
    plugin = registry().tasks.find(task)
    whole = type(plugin.settings)(**{**vars(plugin.settings.whole()), **settings})
    return open_splits(plugin, whole, path, 40, splits)


def fingerprint(path, task=TASK):
    return opened(path, task).fingerprint("train", "val", "test")


def pack(folder, format):
    return shutil.make_archive(str(folder), format, folder.parent, folder.name)


def rewrite(file, **changes):
    with np.load(file) as npz:
        arrays = {**npz, **changes}
    np.savez(file, **{key: value for key, value in arrays.items() if value is not None})


def refused(path, match, cache_folder, **options):
    with pytest.raises(UserError, match=match):
        opened(path, **options)
    assert not list(cache_folder.glob("[!.]*")), "a cache was left behind"


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported(TASK), tmp_path / "data" / "I-RAVEN")


@pytest.mark.parametrize(("task", "count"), [("raven-fair", 70), ("pgm-heldout-triples", 10)])
def test_exported_files_read_back_as_the_generated_puzzles(exported, task, count):
    plugin = registry().tasks.find(task)
    files = opened(exported(task, count), task)
    generated = open_splits(plugin, plugin.settings, None, 40)
    assert files.exported
    for split, share in (("train", 0.6), ("val", 0.2), ("test", 0.2)):
        index = np.arange(round(count * share))
        assert len(files[split]) == len(index)
        read, drawn = (
            dataset[split].take(index, torch.device("cpu")) for dataset in (files, generated)
        )
        drawn = drawn[drawn.configuration.argsort(stable=True)]
        for name in ("images", "answer", "rules", "configuration"):
            assert torch.equal(getattr(read, name), getattr(drawn, name)), name


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "xztar", "bztar", "zstdtar"])
def test_archives_give_the_same_puzzles_as_the_folder(folder, format):
    assert fingerprint(pack(folder, format)) == fingerprint(folder)


def test_the_root_its_parent_and_one_configuration_are_the_same(folder):
    assert len({fingerprint(at) for at in (folder, folder.parent, folder / "center_single")}) == 1


def test_files_may_be_flat_or_sorted_into_splits(folder, tmp_path):
    for file in folder.glob("*/*.npz"):
        for home in (tmp_path / "flat", tmp_path / "sorted" / file.stem.split("_")[-1]):
            home.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, home)
    assert fingerprint(tmp_path / "flat") == fingerprint(tmp_path / "sorted") == fingerprint(folder)


def test_stray_files_and_missing_xml_change_nothing(folder):
    clean = fingerprint(folder)
    for xml in folder.glob("*/*.xml"):
        xml.unlink()
    strays = [".DS_Store", "README.md", "stats.npz", "center_single/._RAVEN_0_train.npz"]
    for stray in [*strays, f"__MACOSX/I-RAVEN/{FILE}", "notes.zip"]:
        (folder / stray).parent.mkdir(parents=True, exist_ok=True)
        (folder / stray).write_bytes(b"junk")
    before = sorted(folder.rglob("*"))
    assert fingerprint(folder) == fingerprint(pack(folder, "zip")) == clean
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize("packed", [False, True])
def test_a_task_picks_its_own_dataset_by_name(folder, exported, packed):
    shutil.copytree(exported("raven-center"), folder.parent / "RAVEN-10000")
    both = pack(folder.parent, "gztar") if packed else folder.parent
    assert fingerprint(both) == fingerprint(folder)
    assert fingerprint(both, "raven-center") == fingerprint(
        exported("raven-center"), "raven-center"
    )
    with pytest.raises(UserError, match=r"no dataset named raven-fair.*I-RAVEN, .*RAVEN-10000"):
        opened(both, "raven-fair-center")


def test_two_datasets_of_the_right_name_are_listed(folder, cache_folder):
    shutil.copytree(folder, folder.parent / "I-RAVEN-old")
    refused(folder.parent, "several datasets.*I-RAVEN, I-RAVEN-old", cache_folder)


def test_a_split_size_takes_a_seeded_subset(folder):
    subsets = [opened(folder, train=3, seed=seed)["train"] for seed in (0, 0, 1)]
    assert [len(subset) for subset in subsets] == [3, 3, 3]
    assert subsets[0].fingerprint == subsets[1].fingerprint != subsets[2].fingerprint


def test_generator_settings_are_refused_with_files(exported):
    with pytest.raises(UserError, match=r"task\.options is for generated"):
        opened(exported("pgm-neutral"), "pgm-neutral", options="balanced")


def test_only_the_splits_that_are_asked_for_must_exist(folder):
    for file in folder.glob("*/*_val.*"):
        file.unlink()
    assert list(opened(folder, splits=None)) == ["train", "test"]
    with pytest.raises(UserError, match=r"no val split.*It has: train, test"):
        opened(folder)


def test_missing_configurations_are_named(folder):
    with pytest.raises(UserError, match="lacks the configurations 2x2, 3x3, lr, ud, oic, oig"):
        opened(folder, "i-raven")
    with pytest.raises(UserError, match=r"no files named distribute_four/.*another configuration"):
        opened(folder, "i-raven-2x2")


@pytest.mark.parametrize("path", ["", "nowhere"])
def test_a_missing_path_never_means_generated_data(path, cache_folder):
    refused(path, "does not exist", cache_folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": None, "targ": 3}, "lacks the keys target. Its keys: image, .*targ"),
        ({"target": 8}, "has the answer 8"),
        ({"target": 2.0}, "has the answer 2.0"),
        ({"image": np.zeros((16, 80, 80), np.uint8)}, r"has an image of shape \(16, 80, 80\)"),
        ({"image": np.zeros((16, 160, 160))}, "has float64 pixels"),
        ({"image": np.full((16, 160, 160), 256)}, "has int64 pixels"),
        ({"meta_matrix": np.zeros((8, 9), np.uint8)}, "has a meta_matrix with no valid rule"),
        ({"structure": np.array([b"Scene"])}, "has a structure that is none of the seven"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(folder, cache_folder, changes, message):
    rewrite(folder / FILE, **changes)
    refused(folder, f"RAVEN_3_train.npz {message}", cache_folder)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_pickled_arrays_are_never_loaded(folder, cache_folder, tmp_path):
    rewrite(folder / FILE, structure=np.array([Trap(str(tmp_path / "sprung"))], dtype=object))
    refused(folder, "RAVEN_3_train.npz holds pickled arrays", cache_folder)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("kept", [0, 10, 2_000, -100])
def test_a_truncated_npz_is_named(folder, cache_folder, kept):
    (folder / FILE).write_bytes((folder / FILE).read_bytes()[:kept])
    refused(folder, "RAVEN_3_train.npz is truncated", cache_folder)


@pytest.mark.parametrize("format", ["zip", "tar", "gztar", "xztar", "zstdtar"])
@pytest.mark.parametrize("share", [0.001, 0.6])
def test_a_truncated_archive_is_named(folder, cache_folder, format, share):
    archive = pack(folder, format)
    os.truncate(archive, int(os.stat(archive).st_size * share))  # noqa: PTH116
    refused(archive, r"I-RAVEN\.\S+ is truncated", cache_folder)


def test_a_zstd_archive_is_found_inside_a_folder(folder):
    expected, archive = fingerprint(folder), pack(folder, "zstdtar")
    shutil.rmtree(folder)
    assert archive.endswith(".tar.zst")
    assert fingerprint(folder.parent) == expected


@pytest.mark.parametrize("format", ["gztar", "xztar", "bztar", "zstdtar"])
def test_an_archive_that_is_damaged_within_is_named(folder, cache_folder, format):
    archive = Path(pack(folder, format))
    data = archive.read_bytes()
    archive.write_bytes(data[: len(data) // 2] + b"\xff" * 20_000 + data[len(data) // 2 :])
    refused(archive, r"I-RAVEN\.\S+ is truncated, damaged", cache_folder)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD])
def test_a_damaged_npz_is_named_however_it_was_compressed(folder, cache_folder, method):
    with np.load(folder / FILE) as npz, zipfile.ZipFile(data := io.BytesIO(), "w", method) as again:
        for key, array in npz.items():
            with again.open(f"{key}.npy", "w") as member:
                np.save(member, array)
    (folder / FILE).write_bytes(data.getvalue()[:45] + b"\xff" * 50 + data.getvalue()[95:])
    refused(folder, "RAVEN_3_train.npz is truncated, damaged", cache_folder)


def test_a_tar_that_is_cut_between_two_files_is_truncated(folder, cache_folder):
    archive = pack(folder, "tar")
    with tarfile.open(archive) as tar:
        cut = tar.getmembers()[-2].offset
    os.truncate(archive, cut)
    refused(archive, "is truncated", cache_folder)


def test_files_that_inflate_past_the_limit_are_refused(folder, cache_folder):
    with zipfile.ZipFile(folder.parent / "outer.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(FILE, bytes(40 * 2**20))
    refused(folder.parent / "outer.zip", "RAVEN_3_train.npz holds 41,943,040 bytes", cache_folder)
    with zipfile.ZipFile(folder / FILE, "a", zipfile.ZIP_DEFLATED) as npz:
        npz.writestr("extra.npy", bytes(40 * 2**20))
    refused(folder, "RAVEN_3_train.npz holds .* the limit", cache_folder)


def test_member_names_never_decide_where_anything_is_written(folder, tmp_path, cache_folder):
    with tarfile.open(tmp_path / "odd.tar", "w") as tar:
        for file in folder.glob("*/*.npz"):
            info = tarfile.TarInfo(f"../../escaped/{file.name}")
            info.size = file.stat().st_size
            tar.addfile(info, io.BytesIO(file.read_bytes()))
    assert fingerprint(tmp_path / "odd.tar") == fingerprint(folder)
    assert not list(tmp_path.parent.rglob("escaped"))


def test_a_puzzle_that_is_a_link_in_a_tar_is_not_dropped_silently(folder, cache_folder):
    (folder / "center_single/RAVEN_10_train.npz").symlink_to("RAVEN_0_train.npz")
    refused(pack(folder, "tar"), "RAVEN_10_train.npz is a link", cache_folder)


def test_the_given_root_wins_over_copies_inside_it(folder):
    clean = fingerprint(folder)
    shutil.move(pack(folder, "zip"), folder)
    shutil.copytree(folder / "center_single", folder / "center_single copy")
    assert fingerprint(folder) == clean


def test_an_npz_that_is_ignored_is_mentioned(folder, capsys):
    shutil.copy(folder / FILE, folder / "center_single/RAVEN_3_train (1).npz")
    assert len(opened(folder)["train"]) == 6
    assert "Ignored 1 .npz" in capsys.readouterr().err


def test_a_file_that_was_appended_to_a_tar_again_is_not_counted_twice(folder, cache_folder):
    archive = pack(folder, "tar")
    with tarfile.open(archive, "a") as tar:
        tar.add(folder / FILE, f"I-RAVEN/{FILE}")
    refused(archive, "holds train puzzle 3 twice", cache_folder)

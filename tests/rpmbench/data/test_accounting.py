"""Every puzzle is used or named, every change is seen, and an import needs no locks."""

import errno
import fcntl
import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.data import open_splits
from rpmbench.data.files import importing, stamps
from rpmbench.data.files.cache import Cache
from rpmbench.data.files.opening import open_cache
from rpmbench.discovery.registry import registry
from rpmbench.runtime import distributed

from .test_files import FILE, TASK, fingerprint, opened, pack, rewrite

pytestmark = pytest.mark.usefixtures("cache_folder")


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported(TASK), tmp_path / "data" / "I-RAVEN")


def move(folder, pattern, home):
    (folder / home).mkdir(parents=True)
    for file in list(folder.glob(f"center_single/{pattern}")):
        file.rename(folder / home / file.name)


def imported(data):
    return rpmbench.data_import(task=TASK, data=data, pixels=40)


@pytest.mark.parametrize("home", ["center_single/part2", "validation", "a/b/c/d/e/f"])
def test_puzzles_in_an_inner_folder_are_read(folder, home, capsys):
    clean = fingerprint(folder)
    move(folder, "RAVEN_[2-7]_*", home)
    assert fingerprint(folder) == fingerprint(folder.parent) == clean
    assert fingerprint(pack(folder, "tar")) == clean
    assert f"Also read: 6 puzzles in {home}." in capsys.readouterr().err


def test_object_labels_in_an_inner_folder_are_read(folder):
    task = registry().tasks.find(TASK)
    move(folder, "RAVEN_[2-7]_*", "center_single/part2")
    train = open_splits(task, task.settings, folder, 40, objects=True)["train"]
    assert len(train.take(np.arange(6), torch.device("cpu")).objects) == 6


def test_two_puzzles_of_one_name_are_refused_with_their_folders(folder):
    shutil.copytree(folder / "center_single", folder / "old")
    rewrite(folder / "old/RAVEN_3_train.npz", image=np.zeros((16, 160, 160), np.uint8))
    with pytest.raises(UserError, match="train puzzle 3 twice, in the top folder and old"):
        opened(folder)


@pytest.mark.parametrize(
    ("copy", "message"),
    [
        ("I-RAVEN/backup/RAVEN_3_train.npz", "copies of others: 1 puzzles in backup"),
        ("I-RAVEN/RAVEN-F/RAVEN_3_train.npz", "another dataset: 1 puzzles in RAVEN-F"),
        ("I-RAVEN/center_single/RAVEN_30_train.NPZ", "such as center_single/RAVEN_30_train.NPZ"),
        ("I-RAVEN/center_single/part2.zip", "such as center_single/part2.zip"),
        ("more/RAVEN_30_train.npz", "and not more"),
    ],
)
def test_what_is_not_used_is_named_every_time(folder, copy, message, capsys):
    clean = fingerprint(folder.parent)
    (folder.parent / copy).parent.mkdir(exist_ok=True)
    shutil.copy(folder / FILE, folder.parent / copy)
    for _ in range(2):
        assert fingerprint(folder.parent) == clean
        assert message in capsys.readouterr().err


def test_a_link_to_an_outer_folder_is_not_followed(folder):
    clean = fingerprint(folder)
    (folder / "center_single/up").symlink_to(folder)
    assert fingerprint(folder) == clean


@pytest.mark.parametrize("missed", [0, 2])
def test_a_cache_from_before_is_kept_only_if_it_missed_nothing(folder, missed, capsys):
    cache = imported(folder)
    about = json.loads((cache / "rpmbench-cache.json").read_text())
    about.pop("notes", None)
    (cache / "rpmbench-cache.json").write_text(json.dumps(about))
    np.save(cache / "index.npy", np.load(cache / "index.npy")[missed:])
    capsys.readouterr()
    assert len(opened(folder)["train"]) == 6
    assert ("Importing" in capsys.readouterr().err) == bool(missed)
    opened(folder)
    assert "Checking" not in capsys.readouterr().err


def test_one_file_overwritten_in_a_large_folder_is_seen(folder, monkeypatch, capsys):
    monkeypatch.setattr(stamps, "MANY_FILES", 3)
    clean = fingerprint(folder)
    assert "give --data the cache" in capsys.readouterr().err
    rewrite(next(folder.glob("*/*.npz")), image=np.zeros((16, 160, 160), np.uint8))
    assert fingerprint(folder) != clean


def test_only_the_first_process_checks_the_files(folder, monkeypatch, cache_folder):
    cache, content = imported(folder), stamps.stamp(folder, cache_folder / ".stamps")
    monkeypatch.setattr(distributed, "world_size", lambda: 2)
    monkeypatch.setattr(distributed, "rank", lambda: 1)
    monkeypatch.setattr(distributed.dist, "broadcast_object_list", lambda to: to.insert(0, content))
    monkeypatch.delattr(stamps, "walk")
    assert open_cache(registry().tasks.find(TASK), folder, 40, together=True).folder == cache


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_imports_that_start_together_need_no_locks(folder, number, cache_folder, monkeypatch):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    with ThreadPoolExecutor(3) as pool:
        (cache,) = set(pool.map(imported, [folder] * 3))
    assert list(cache_folder.glob("[!.]*")) == [cache]
    assert len(Cache(cache).rows("train")) == 6


def test_an_import_under_torchrun_uses_every_core(folder, monkeypatch):
    sizes, threads = [], torch.get_num_threads()

    def pool(workers, **options):
        sizes.append(workers)
        return ThreadPoolExecutor(workers, **options)

    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "none")
    monkeypatch.setattr(os, "process_cpu_count", lambda: threads + 5)
    monkeypatch.setattr(importing, "ThreadPoolExecutor", pool)
    imported(folder)
    assert (sizes, torch.get_num_threads()) == ([threads + 5], threads)

"""The cache is built once, survives interruption, and follows its source."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import UserError
from rpmbench.data.files import importing, sources
from rpmbench.data.files.cache import Cache
from rpmbench.data.files.writer import CacheWriter

TASK = "raven-center"

pytestmark = pytest.mark.usefixtures("cache_folder")


def imported(data, pixels=40):
    return rpmbench.data_import(task=TASK, data=data, pixels=pixels)


def content(folder):
    puzzles = Cache(folder).puzzles("train", 10**6, 0)
    batch = puzzles.take(np.arange(len(puzzles)), torch.device("cpu"))
    return puzzles.fingerprint, batch.images.numpy().tobytes()


@pytest.fixture
def folder(exported, tmp_path):
    return shutil.copytree(exported(TASK, 30), tmp_path / "puzzles")


@pytest.fixture
def conversions(monkeypatch):
    """One item for each file that is decoded."""
    calls, convert = [], importing._convert
    monkeypatch.setattr(importing, "_convert", lambda *args: calls.append(1) or convert(*args))
    return calls


def fail_at(patch, count, error):
    append = CacheWriter.append

    def failing(writer, *args):
        if writer.count == count:
            raise error
        append(writer, *args)

    patch.setattr(CacheWriter, "append", failing)


def test_the_same_content_is_imported_once_for_each_size(folder, tmp_path, conversions):
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    assert imported(folder) == imported(folder) == imported(copy) != imported(folder, 80)
    assert len(conversions) == 60


def test_runs_that_start_together_import_once(folder, conversions):
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(imported, [folder] * 3))) == 1
    assert len(conversions) == 30


@pytest.mark.parametrize("format", [None, "tar", "gztar", "zip"])
def test_a_change_is_noticed_even_at_the_same_size_and_date(folder, format):
    def save(answer):
        file = folder / "center_single/RAVEN_4_train.npz"
        with np.load(file) as npz:
            arrays = {**npz, "target": answer}
        np.savez(file, **arrays)
        os.utime(file, (1e9, 1e9))
        source = shutil.make_archive(str(folder), format, folder) if format else folder
        os.utime(source, (1e9, 1e9))
        return source

    answers = [Cache(imported(save(answer))).rows("train")["answer"][4] for answer in (1, 2)]
    assert answers == [1, 2]


@pytest.mark.parametrize("torn", [None, "journal", "frames.zst"])
def test_an_interrupted_import_continues(folder, cache_folder, monkeypatch, conversions, torn):
    archive = shutil.make_archive(str(folder), "gztar", folder)
    with monkeypatch.context() as patch:
        fail_at(patch, 20, KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            imported(archive)
    (writer,) = cache_folder.glob("[!.]*")
    assert writer.suffix == ".partial"
    if torn:
        os.truncate(writer / torn, (writer / torn).stat().st_size - 5)
    conversions.clear()
    resumed = imported(archive)
    assert len(conversions) == (11 if torn else 10)
    assert content(resumed) == content(imported(folder))


def test_a_full_disk_leaves_no_cache_that_looks_complete(folder, cache_folder, monkeypatch):
    fail_at(monkeypatch, 5, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(UserError, match=r"No space left.*RPMBENCH_CACHE"):
        imported(folder)
    assert [left.suffix for left in cache_folder.glob("[!.]*")] == [".partial"]


def test_too_little_room_is_foreseen(folder, monkeypatch):
    monkeypatch.setattr(importing, "FORECAST_AFTER", 5)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10_000))
    with pytest.raises(UserError, match=r"needs about .* GB more"):
        imported(folder)


def test_a_copied_cache_works_and_needs_no_source(folder, tmp_path, monkeypatch, conversions):
    original = imported(folder)
    copy = shutil.copytree(original, tmp_path / "elsewhere" / original.name)
    (copy.parent / ".stamps").write_text("in the way, so that nothing can be written")
    monkeypatch.setenv("RPMBENCH_CACHE", str(copy.parent))
    assert imported(folder) == imported(copy) == copy
    assert len(conversions) == 30
    assert content(copy) == content(original)
    with pytest.raises(UserError, match="a cache with pixels 40, not 80"):
        imported(copy, 80)


@pytest.mark.parametrize("damage", ["zeroed", "cut"])
def test_a_damaged_cache_is_never_read_as_pixels(folder, damage):
    frames = imported(folder) / "frames.zst"
    data = frames.read_bytes()
    frames.write_bytes(data[:500] + (bytes(200) + data[700:] if damage == "zeroed" else b""))
    with pytest.raises(UserError, match="is damaged"):
        content(frames.parent)


def test_a_passing_read_error_keeps_the_work_so_far(folder, monkeypatch, conversions):
    def flaky(path, read=sources._read_file):
        if path.name == "RAVEN_5_train.npz":
            raise OSError(errno.EIO, "Input/output error")
        return read(path)

    with monkeypatch.context() as patch:
        patch.setattr(sources, "_read_file", flaky)
        with pytest.raises(UserError, match=r"Cannot read .*RAVEN_5_train.npz: Input/output"):
            imported(folder)
    conversions.clear()
    imported(folder)
    assert len(conversions) == 5  # 5 to 9 sort last

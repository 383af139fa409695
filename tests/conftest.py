import os
import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

import rpmbench
from rpmbench.discovery.registry import registry
from tests.toys import Linear, Shrink

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RPMBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def samples():
    """The folder of official files."""
    folder = os.environ.get("RPMBENCH_SAMPLES")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RPMBENCH_SAMPLES does not name a folder of official sample files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def unpacked(samples, tmp_path_factory):
    """Gives the dataset folder in an archive such as "raven/RAVEN.tar.xz". Do not edit it."""
    root = tmp_path_factory.mktemp("unpacked")

    def unpack(archive):
        if not (root / archive).exists():
            shutil.unpack_archive(samples / archive, root / archive, filter="data")
        (dataset,) = (root / archive).iterdir()
        return dataset

    return unpack


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives a folder of a task's generated puzzles in the official format. Do not edit it."""

    @cache
    def export(task, count=10):
        out = tmp_path_factory.mktemp("exported") / "puzzles"
        return rpmbench.data_export(task=task, out=out, count=count)

    return export


@pytest.fixture
def cache_folder(tmp_path, monkeypatch):
    """A cache that no other test has filled."""
    monkeypatch.setenv("RPMBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def store(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def toys(monkeypatch):
    """Registers the plugins of `tests.toys`."""
    monkeypatch.setitem(registry().solvers.offers, "linear", [("toys", Linear())])
    monkeypatch.setitem(registry().objectives.offers, "shrink", [("toys", Shrink())])

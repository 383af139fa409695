import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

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

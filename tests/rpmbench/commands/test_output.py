"""What a command writes is whole, and holds only what was asked for."""

import errno
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

import rpmbench
from rpmbench import UserError

from .test_run import run


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    result = run(store, objective="world", steps=1)
    rpmbench.eval(result, task="raven-center", set={"task.test": 2}, store=store)
    return store, result


@contextmanager
def full_disk():
    """No file can grow past 1,000 bytes."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        signal.signal(signal.SIGXFSZ, handler)


WRITERS = {
    "report.html": lambda store, _, out: rpmbench.report(store=store, task="raven*", out=out),
    "show.png": lambda _, __, out: rpmbench.data_show(task="raven-center", out=out),
    "generate.png": lambda store, result, out: rpmbench.generate(
        result, store=store, count=1, draws=1, out=out
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_leaves_the_old_file(name, stored, tmp_path, capsys):
    out = tmp_path / name
    WRITERS[name](*stored, out)
    old = out.read_bytes()
    with pytest.raises(UserError, match="Cannot write --out"), full_disk():
        WRITERS[name](*stored, out)
    assert out.read_bytes() == old
    assert list(tmp_path.iterdir()) == [out]


def test_a_replaced_file_keeps_its_link_and_its_permissions(tmp_path):
    real, link = tmp_path / "real.png", tmp_path / "link.png"
    real.touch(mode=0o600)
    link.symlink_to(real)
    rpmbench.data_show(task="raven-center", out=link)
    assert link.is_symlink()
    assert real.read_bytes().startswith(b"\x89PNG")
    assert real.stat().st_mode & 0o777 == 0o600


def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.html")
    with pytest.raises(UserError, match="is not a file"):
        rpmbench.report(out=tmp_path / "pipe.html")


def test_an_export_that_fails_at_the_end_leaves_no_puzzles(tmp_path, monkeypatch):
    rename, calls = Path.rename, iter([True, False, True])

    def failing(path, target):
        if not next(calls):
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(UserError, match="No space left"):
        rpmbench.data_export(task="pgm-neutral", out=tmp_path, count=3)
    assert not list(tmp_path.iterdir())


def test_a_table_is_written_whatever_the_locales_encoding(stored):
    command = [sys.executable, "-m", "rpmbench", "table", "--store", stored[0]]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    table = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert "→" in table.decode()


@pytest.mark.parametrize(
    ("filters", "models"),
    [
        ({"solver": "wren"}, {"WReN"}),
        ({"solver": "predrnet,SRAN"}, {"PredRNet (2023)", "PredRNet (2025)", "SRAN"}),
        ({"solver": "svae*"}, {"sVAE + CMRB"}),
        ({"solver": "dio,scl", "objective": "diego"}, {"DIO+DIEGO", "SCL"}),
        ({"solver": "mine.py:Net"}, set()),
    ],
)
def test_filters_choose_among_published_figures(filters, models, store, capsys):
    assert {row.solver for row in rpmbench.table(store=store, published=True, **filters)} == models
    assert ("No published figure" in capsys.readouterr().err) == (not models)

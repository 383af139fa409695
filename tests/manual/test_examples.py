"""Every command and Python block of the manual runs, in its page's order, at a tiny budget."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rpmbench
from tests.manual.pages import PAGES, ROOT, blocks

pytestmark = pytest.mark.examples

# These set up an environment, or are steps of CI in their own right.
NOT_RUN = ("make ", "pip ", "pytest ", "python benchmarks/", "export ", ".ci/", ".venv/")


class Reader:
    """Someone who follows a page, with a clone's examples, some datasets and two finished runs."""

    def __init__(self, home):
        self.home = home

    def follow(self, language, text):
        if language == "sh":
            for line in text.splitlines():
                if not line.startswith(NOT_RUN):
                    self.shell(line.replace(" --slurm ", " --dry-run --slurm ", 1))
        elif language == "toml" and "[project]" not in text:
            (self.home / "sweep.toml").write_text(text)
            self.shell("rpmbench sweep sweep.toml")
        elif language == "python":
            named = re.match(r"# (\w+)\.py\n", text)
            module = named[1] if named else f"block_{len(list(self.home.glob('block_*.py')))}"
            (self.home / f"{module}.py").write_text(self.with_ids(text))
            self.shell(f"python {module}.py")
            if "@hookimpl" in text:
                self.install(module)

    def shell(self, line):
        environment = {
            "HOME": str(self.home),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": f"{self.home}:{self.home}/examples/plugin:{ROOT}",
        }
        done = subprocess.run(
            self.with_ids(line),
            shell=True,
            cwd=self.home,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"

    def install(self, module):
        (folder := self.home / f"{module.replace('.', '_')}-1.dist-info").mkdir()
        (folder / "entry_points.txt").write_text(f"[rpmbench]\n{module} = {module}\n")

    def with_ids(self, text):
        """`RUN` and `ID` stand for the newest run, and `OTHER` for the one before it."""
        runs = sorted(self.home.glob(f"results/{'[0-9a-f]' * 10}-*"), key=os.path.getmtime)
        ids = dict(zip(("RUN", "OTHER"), (run.name for run in reversed(runs)), strict=False))
        return re.sub(r"\b(RUN|ID|OTHER)\b", lambda name: ids.get(name[0], ids["RUN"]), text)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    reader = Reader(home := tmp_path_factory.mktemp("home"))
    shutil.copytree(ROOT / "examples", home / "examples")
    for task, folder in {"i-raven": "I-RAVEN", "raven": "RAVEN"}.items():
        rpmbench.data_export(task=task, out=home / "datasets" / folder, count=70)
    files = rpmbench.data_export(task="pgm-extrapolation", out=home / "pgm", count=10)
    shutil.make_archive(home / "datasets/extrapolation", "gztar", files)
    reader.install("tests.manual.tiny")
    reader.install("rpmbench_example")
    reader.shell("rpmbench sweep --solver dio --task i-raven-center --seed 8,9")
    return home


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, prepared, tmp_path):
    reader = Reader(shutil.copytree(prepared, tmp_path / "home"))
    for language, text in blocks(page):
        reader.follow(language, text)

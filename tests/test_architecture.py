"""What is installed, and what must stay quick to start. import-linter checks the layers."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PLUGIN_FOLDERS = ("solvers", "plugins", "tasks")


def package_of(file):
    parts = file.relative_to(ROOT).parent.parts
    return ".".join(parts if parts[0] == "rpmbench" else ("rpmbench", *parts))


def test_the_harness_imports_no_plugin():
    """import-linter cannot see this, as the plugins are installed under another name."""
    plugin = rf"^\s*(lazy )?(from|import) (rpmbench\.|\.+)?({'|'.join(PLUGIN_FOLDERS)})\b"
    sources = {file: file.read_text("utf-8") for file in (ROOT / "rpmbench").rglob("*.py")}
    assert sources
    assert not [file for file, source in sources.items() if re.search(plugin, source, re.M)]


def test_every_package_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    files = [file for top in ("rpmbench", *PLUGIN_FOLDERS) for file in (ROOT / top).rglob("*.py")]
    assert set(listed) == set(map(package_of, files))


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "rpmbench.discovery.registry"),
        (["table", "--store", "."], "rpmbench.discovery.registry"),
        (["list", "dio"], "pydantic"),
    ],
)
def test_light_commands_import_nothing_heavy(tmp_path, arguments, unwanted):
    script = (
        "import sys; from rpmbench.cli import main\n"
        f"main({arguments}, standalone_mode=False)\n"
        f"assert not {{'torch', 'numpy', 'zarr', {unwanted!r}}} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)

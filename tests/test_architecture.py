"""The layout's rules: who may import whom, and what must stay quick to start."""

import ast
import subprocess
import sys
import tomllib
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PLUGIN_FOLDERS = ("solvers", "plugins", "tasks")
PUBLIC = {"rpmbench", "rpmbench.data", "rpmbench.nn", "rpmbench.training"}


def package_of(file):
    parts = file.relative_to(ROOT).parent.parts
    return ".".join(parts if parts[0] == "rpmbench" else ("rpmbench", *parts))


def own_imports(folder):
    found = set()
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                found.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                found.add(resolve_name("." * node.level + (node.module or ""), package_of(file)))
    return {name for name in found if name.partition(".")[0] in ("rpmbench", *PLUGIN_FOLDERS)}


@pytest.mark.parametrize("folder", PLUGIN_FOLDERS)
def test_built_in_plugins_import_only_the_public_api(folder):
    outside = {name for name in own_imports(folder) if not name.startswith(f"rpmbench.{folder}")}
    assert outside
    assert outside <= PUBLIC


def test_the_harness_imports_no_plugin():
    parts = {part for name in own_imports("rpmbench") for part in name.split(".")}
    assert "training" in parts
    assert parts.isdisjoint(PLUGIN_FOLDERS)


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

import importlib
import sys

import pytest

from rpmbench import UserError
from rpmbench.discovery.registry import registry
from rpmbench.hashing import code_digest, digest, sources_of
from tests.toys import Linear

FILES = {
    "mine/__init__.py": "import numpy\ndef build():\n    from .net import Net\n    return Net\n",
    "mine/net.py": '"""A network."""\nimport helper\nclass Net:\n    width = 0\n',
    "mine/unused.py": "x = 1\n",
    "helper.py": "def act(x):\n    return x * 2\n    raise TypeError(f'{x} is not a number')\n",
}


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """Whether replacing some text in one of `FILES` changes their hash."""
    (tmp_path / "mine").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)

    def edit(name, old, new):
        before = code_digest(["mine"])
        assert old in FILES[name]
        (tmp_path / name).write_text(FILES[name].replace(old, new))
        return code_digest(["mine"]) != before

    yield edit
    assert "mine" not in sys.modules, "hashing must not run the code"


@pytest.mark.parametrize(
    ("name", "old", "new", "changes"),
    [
        ("mine/net.py", "= 0", "= 1", True),
        ("mine/net.py", "= 0", "= False", True),
        ("mine/net.py", "= 0", "= None", True),
        ("helper.py", "* 2", "+ 2", True),
        ("mine/net.py", "= 0", "=  (0)  # why", False),
        ("mine/net.py", "A network", "The network", False),
        ("mine/unused.py", "1", "2", False),
    ],
)
def test_the_hash_follows_the_meaning_of_all_that_is_imported(edited, name, old, new, changes):
    assert edited(name, old, new) == changes


def test_parts_do_not_run_together():
    assert digest(b"ab", b"c") != digest(b"a", b"bc")


def test_code_that_was_edited_after_it_was_loaded_is_refused(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "loaded.py").write_text("width = 1")
    module = importlib.import_module("loaded")
    before = code_digest(["loaded"])
    (tmp_path / "loaded.py").write_text("width = 22")
    with pytest.raises(UserError, match=r"loaded\.py was edited"):
        code_digest(["loaded"])
    importlib.reload(module)
    assert code_digest(["loaded"]) != before


def test_the_hash_is_the_same_in_every_python(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "pinned.py").write_text(
        "import os\nfrom math import pi\nclass A:\n    def f(self, x=0): return [y for y in x]"
    )
    assert code_digest(["pinned"]) == "45d16518d466d046"


def test_rewording_an_error_changes_nothing(edited):
    assert not edited("helper.py", "is not a number", "is no number")
    assert edited("helper.py", "TypeError", "ValueError")


def test_a_built_in_is_hashed_with_all_that_it_shares_but_not_with_the_harness():
    def hashed(*modules):
        return {source.module.removeprefix("rpmbench.") for source in sources_of(modules)}

    plugins = registry().solver("dio"), registry().tasks.find("raven")
    found = hashed(*(module for plugin in plugins for module in plugin.modules))
    assert {"nn.attention", "tasks.sprites", "tasks.raven.drawing", "tasks.raven.shapes"} <= found
    assert {name.partition(".")[0] for name in found} == {"solvers", "tasks", "nn"}
    assert hashed(Linear.__module__) == {"tests.toys"}

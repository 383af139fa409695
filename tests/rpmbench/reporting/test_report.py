import shutil
from html.parser import HTMLParser

import pytest

import rpmbench
from rpmbench.discovery.registry import registry
from tests.rpmbench.commands.test_run import run
from tests.rpmbench.store.test_formats import STORES
from tests.toys import Linear

NAME = '<script>alert("$x^$")</script>'


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(file.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def page(store, tmp_path):
    return lambda: Page(rpmbench.report(store=store, out=tmp_path / "report.html"))


def test_the_report_is_one_file_with_every_part_and_names_stay_text(store, page, monkeypatch):
    shutil.unpack_archive(STORES / "format-1.zip", store)
    (solver := Linear()).name = NAME
    monkeypatch.setitem(registry().solvers.offers, NAME, [("test", solver)])
    run(store, NAME, "choice")
    found = page()
    assert NAME in found.text
    assert "script" not in found.tags
    assert all(address.startswith(("data:image/png", "#")) for address in found.addresses)
    for part in (
        "Learning curves",
        "by rule",
        "Pattern similarity",
        "Drawn answers",
        "and the answer is",
    ):
        assert part in found.text


def test_files_that_have_gone_cost_only_the_gallery(store, page, exported, tmp_path):
    run(store, data=shutil.copytree(exported("i-raven-lr"), tmp_path / "files"))
    shutil.rmtree(tmp_path / "files")
    assert "cannot be shown" in page().text


def test_the_gallery_imports_no_files_again(store, page, exported, capsys):
    run(store, "blind", "choice", data=exported("i-raven-lr"), set={"solver.pixels": 36})
    capsys.readouterr()
    assert "and the answer is" in page().text
    assert "Importing" not in capsys.readouterr().err

"""The manual's commands name options that exist, and its links lead somewhere."""

import re
import shlex

import click
import pytest

from rpmbench.cli import main
from tests.manual.pages import PAGES, ROOT, blocks


def commands():
    for page in PAGES:
        for text in (text for language, text in blocks(page) if language == "sh"):
            yield from re.findall(r"(?:^|-m )rpmbench (.+)", text, re.M)
    for sweep in (ROOT / "examples/sweeps").iterdir():
        yield from re.findall(r"^# +rpmbench (.+)", sweep.read_text("utf-8"), re.M)


def parse(words):
    command = main
    while isinstance(command, click.Group):
        command = command.commands[words.pop(0)]
    return command.make_context("rpmbench", words)


def test_every_command_parses():
    lines = list(commands())
    assert len(lines) > 30
    for line in lines:
        parse(shlex.split(line, comments=True))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from PIL import Image

from rpmbench.cli import main
from tests.toys import TINY

RUN = "run --solver dio --task i-raven-center --steps 2"
SMALL = " ".join(f"--set {key}={value}" for key, value in TINY.items())


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_the_main_job():
    run = json.loads(invoke(f"{RUN} {SMALL} --objective diego --json").stdout)
    assert (run["n"], run["data"]) == (16, "generated")
    assert f"validation {run['val_accuracy']:.1%}, test {run['accuracy']:.1%}" in (
        invoke(f"{RUN} {SMALL} --objective diego").stdout
    )
    assert invoke("data export --task i-raven-center --out mine --count 20").exit_code == 0
    scored = json.loads(invoke(f"eval {run['run']} --data mine --json").stdout)
    assert (scored["n"], scored["data"]) == (4, "files")

    own, transfer = json.loads(invoke("table --format json").stdout)
    assert (own["accuracy"], transfer["accuracy"]) == (run["accuracy"], scored["accuracy"])
    assert "generated → files" in invoke("table").stdout


def test_list_shows_plugins_and_their_presets():
    assert {"dio", "diego", "raven-fair-oig", "pgm-neutral"} < set(invoke("list").stdout.split())
    assert "solver.combinations" in invoke("list dio").stdout
    assert "diego.dictionary" in invoke("list diego").stdout
    assert "1200000" in invoke("list pgm-neutral").stdout


def test_show_draws_a_puzzle_and_spells_its_rules(exported):
    generated = invoke("data show --task raven-lr --index 1").stdout
    assert generated.count("layout constant") == 2
    from_files = f"data show --task raven-lr --index 1 --data {exported('raven-lr')} --pixels 160"
    assert invoke(f"{from_files} --out file.png").stdout.split(":")[1:] == generated.split(":")[1:]
    with Image.open("raven-lr-test-1.png") as first, Image.open("file.png") as other:
        assert np.array_equal(first, other)


def test_export_never_overwrites():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("precious")
    assert "is in use" in invoke("data export --task raven --out mine").stderr
    assert [file.name for file in Path().rglob("*.*")] == ["notes.txt"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --solver DIO --task raven", "Unknown solver 'DIO'. Did you mean 'dio'?"),
        ("run --solver dio --task iraven-centre", "Did you mean 'i-raven-center'?"),
        (f"{RUN} --objective deigo", "Did you mean 'diego'?"),
        (f"{RUN} --preset quik", "Did you mean 'quick'?"),
        (f"{RUN} --set solver.widht=3", "Did you mean 'solver.width'?"),
        (f"{RUN} --set solver.width=wide", "solver.width cannot be 'wide'"),
        (f"{RUN} --set solver.width", "--set takes NAME=VALUE"),
        (f"{RUN} --seed -1", "--seed must be"),
        (f"{RUN} --device gpu", "Unknown --device 'gpu'"),
        (f"{RUN} --device cuda", "--device cuda was asked for"),
        (f"{RUN} --data nowhere", "--data 'nowhere' does not exist"),
        (f"{RUN} --data .", "holds no files named"),
        ("eval abc", "There are no runs in results"),
        ("table", "There is no store at results"),
        ("list doi", "Did you mean 'dio'?"),
        ("data show --task raven-center --index 2000", "--index must be from 0 to 1999"),
        ("data show --task raven-center --out no/such.png", "Cannot write --out"),
        ("data export --task raven --out new --count 0", "--count must be from 1 to"),
        *(
            pytest.param(f"{command} {'x' * 300}{end}", "File name too long", id=f"{command} long")
            for command, end in [
                (f"{RUN} --data", ""),
                (f"{RUN} --store", ""),
                (f"{RUN} --init", ".pt"),
                ("run --task raven --solver", ".py:Net"),
                ("table --published --store", ""),
                ("eval abc --store", ""),
                ("data export --task raven --out", ""),
                ("data show --task raven --out", "/puzzle.png"),
            ]
        ),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(command, message, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    outcome = invoke(command)
    assert outcome.exit_code == 1
    assert message in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1
    assert not outcome.stdout
    assert not list(Path().iterdir())

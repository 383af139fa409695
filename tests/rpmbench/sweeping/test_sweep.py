import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import rpmbench
from rpmbench import UserError
from rpmbench.cli import main
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.engine.plan import RunRequest
from rpmbench.reporting.published import figures
from rpmbench.settings import spell
from rpmbench.sweeping import grid
from rpmbench.sweeping.expansion import SweepRun, expand
from rpmbench.sweeping.workers import WorkerCall
from tests.toys import TINY

EXAMPLES = Path(__file__).parents[3] / "examples/sweeps"
CRASHER = """
import os
from torch import nn

class Crash(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

    def forward(self, panels):
        os._exit(1)
"""


@pytest.fixture
def runs(tmp_path):
    def of(text, **flags):
        (file := tmp_path / "sweep.toml").write_bytes(
            text if isinstance(text, bytes) else text.encode()
        )
        return expand(grid.read(file, flags)[0])[0]

    return of


def test_a_sweep_goes_on_past_a_crash_and_skips_what_is_finished(store, tmp_path, capsys):
    (tmp_path / "crash.py").write_text(CRASHER)
    solvers = [f"{tmp_path}/crash.py:Crash", "blind"]
    options = {"solver": solvers, "objective": "choice,diego", "task": "raven-?[rd]", "steps": 2}
    done = rpmbench.sweep(**options | {"task": "raven-lr"}, set=TINY, store=store)
    assert [result.solver for result in done.results] == ["blind"]
    assert ["died" in cause for cause in done.failures.values()] == [True]
    assert len(done.impossible) == 2
    assert "raven-lr: 2 with the preset quick; generated" in capsys.readouterr().err

    left = rpmbench.sweep(**options | {"solver": "blind"}, set=TINY, store=store, dry_run=True)
    (command,) = left.commands
    assert left.results == done.results
    printed = CliRunner().invoke(main, [*shlex.split(command)[1:], "--json"]).stdout
    assert json.loads(printed)["task"] == "raven-ud"
    assert not rpmbench.sweep(**options | {"solver": "blind"}, set=TINY, store=store).commands


def test_runs_that_share_initial_weights_train_it_once_and_can_end_with_generate(store, tmp_path):
    (file := tmp_path / "sweep.toml").write_text("""
        solver = "dio"
        objective = "world"
        task = "i-raven-center"
        jobs = 2
        [[runs]]
        name = "first"
        [[runs]]
        init = "first"
        generate = true
        set.world.rivals = [3, 5]
    """)
    done = rpmbench.sweep(file, steps=2, set=TINY, store=store)
    (parent,) = (result for result in done.results if not result.init)
    assert [result.init for result in done.results if result != parent] == [parent.id] * 2
    assert (len(done.generations), done.failures) == (2, {})


def test_runs_that_cannot_draw_are_still_trained_and_a_verifier_must_exist(store):
    options = {"solver": "dio", "objective": "choice,world", "task": "raven-lr", "store": store}
    planned = rpmbench.sweep(**options, generate=True, dry_run=True)
    assert [command.split()[1] for command in planned.commands] == ["run", "run", "generate"]
    assert not planned.failures
    with pytest.raises(UserError, match="no runs"):
        rpmbench.sweep(**options, verifier="nosuch")


def test_built_in_solvers_are_planned_without_a_model_and_under_the_runs_own_id(store, monkeypatch):
    options = {"solver": "blind", "task": "raven-lr", "steps": 1, "set": TINY, "store": store}
    finished = rpmbench.run(**options)
    monkeypatch.setattr(Experiment, "build", None)
    planned = rpmbench.sweep(**options | {"solver": "blind,dio,svae-cmrb"}, dry_run=True)
    assert (planned.results, len(planned.commands), planned.failures) == ([finished], 2, {})


@pytest.mark.parametrize("solver", [solver.name for solver in registry().solvers])
def test_a_stated_panel_size_is_the_models(solver):
    experiment = Experiment.named(solver, "choice", "raven-lr", "quick", "own")
    assert experiment.panel_size() == experiment.build(0).model.pixels


def test_a_failure_gives_a_non_zero_exit(store, tmp_path):
    arguments = [
        "sweep",
        "--solver",
        "dio",
        "--task",
        "raven",
        "--data",
        str(tmp_path),
        "--store",
        str(store),
    ]
    outcome = CliRunner().invoke(main, arguments)
    assert outcome.exit_code == 1
    assert "1 of the sweep's runs failed" in outcome.stderr


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_slurm_jobs_run_under_submitits_local_executor_and_requeue_themselves(store):
    slurm = {"cluster": "local", "timeout_min": "5"}
    done = rpmbench.sweep(
        solver="blind", task="raven-lr", steps=2, set=TINY, slurm=slurm, store=store
    )
    assert (len(done.results), done.failures) == (1, {})
    call = WorkerCall(SweepRun(RunRequest("blind", "choice", "raven")), grid.Execution())
    assert call.checkpoint().function == WorkerCall(
        SweepRun(RunRequest("blind", "choice", "raven")), grid.Execution()
    )


def test_settings_multiply_only_the_runs_that_have_them(runs):
    found = runs(
        """
        solver = "dio"
        objective = ["choice", "brando", "choice+brando"]
        task = "pgm-neutral"
        seed = "0, 1"
        [set]
        "brando.options" = [2, 4]
        solver.channels = [8, 16]
        train.augment = [[], ["transpose"]]
        """,
        set={"solver.noise": ["0.5"]},
    )
    assert len(found) == (1 + 2) * 2 * 2
    assert {spell(run.request.set["solver.channels"]) for run in found} == {"8,16"}
    assert {run.request.set["solver.noise"] for run in found} == {0.5}


def test_a_list_of_words_is_one_value_and_the_last_form_of_steps_wins(runs):
    text = BASE + 'steps = 9\nset.train.augment = ["flip-x", "flip-y"]'
    (run,) = runs(text, set={"train.steps": 4})
    assert run.request.set == {"train.augment": ("flip-x", "flip-y"), "train.steps": 4}


def test_a_solver_that_cannot_be_built_fails_alone(store, tmp_path):
    (tmp_path / "bad.py").write_text(CRASHER.replace("(1, 1)", "(1, 1 / 0)"))
    done = rpmbench.sweep(
        solver=f"{tmp_path}/bad.py:Crash,blind", task="raven-lr", store=store, dry_run=True
    )
    assert ["ZeroDivisionError" in cause for cause in done.failures.values()] == [True]
    assert len(done.commands) == 1


BASE = 'solver = "dio"\ntask = "raven"\n'


def test_a_file_from_windows_reads_like_any_other(runs):
    assert runs(b"\xef\xbb\xbf" + BASE.replace("\n", "\r\n").encode()) == runs(BASE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "seeds = [1]", "Did you mean 'seed'"),
        (BASE + "seed = [1.5]", "seed cannot be"),
        (BASE + "seed = true", "seed cannot be"),
        (BASE + "set = ['train.lr=1']", "must be a table"),
        (BASE + "seed = []", "seed cannot be"),
        (BASE + "set.train.lrr = 1", "Did you mean 'train.lr'"),
        (BASE + "set.train.lr = [1, -1]", "train.lr cannot be -1"),
        (BASE + "objective = 'deigo'", "Did you mean 'diego'"),
        (BASE + "[[runs]]\nstore = 'x'", "belongs at the top"),
        (BASE + "[runs]\nseed = 1", r"\[\[runs\]\]"),
        (BASE + "preset = quick", "not valid TOML.*line 3"),
        (BASE.encode("utf-16"), "not UTF-8"),
        ('solver = "dio"', "a task"),
        ('solver = "dio"\ntask = "pmg-*"', "Unknown task"),
        (f"{BASE}seed = {list(range(400))}\nset.train.warmup = {list(range(400))}", "the limit"),
        (BASE + "[[runs]]\nname = 'a'\n[[runs]]\ninit = 'a'\nseed = 1", "exactly one run"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_mistake_in_a_file_is_named(runs, text, message):
    with pytest.raises(UserError, match=message):
        runs(text)


@pytest.mark.parametrize(
    ("number", "numeral"), [*enumerate(["I", "II", "III", "IV", "V", "VI", "VII", "VIII"], 1)]
)
def test_each_example_has_a_run_for_every_dio_cell_of_its_table(number, numeral):
    found = expand(grid.read(EXAMPLES / f"table-{number}.toml", {})[0])[0]
    cells = [
        figure
        for figure in figures()
        if figure.source.endswith(f"Table {numeral}") and figure.model.startswith("DIO")
    ]
    assert cells
    for cell in cells:
        parts = (
            ["center", "2x2", "3x3", "lr", "ud", "oic", "oig"]
            if cell.task.endswith("raven")
            else []
        )
        for task in [f"{cell.task}-{part}" for part in parts] or [cell.task]:
            assert any(
                (match.request.task, match.request.objective)
                == (task, cell.model[4:].lower() or "choice")
                and set(cell.settings.split()) <= set(match.label.split())
                and (match.verifier == "train") == (cell.metric == "verifier")
                for match in found
            ), cell

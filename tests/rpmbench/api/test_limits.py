"""Every size has a limit, which is stated, and which is applied before any work."""

import numpy as np
import pytest
import torch

import rpmbench
from rpmbench import TaskSettings, UserError
from rpmbench.discovery.registry import registry
from rpmbench.engine.experiment import Experiment
from rpmbench.runtime.devices import explaining_failures
from rpmbench.settings import flatten, override, restore

PARTS = [
    *((solver.name, "choice") for solver in registry().solvers),
    ("dio", "brando+diego+world"),
]


def is_size(value):
    return (
        all(type(item) is int for item in value or [None])
        if type(value) is list
        else type(value) is int
    )


@pytest.mark.parametrize(("solver", "objective"), PARTS)
def test_every_whole_number_has_a_limit_that_list_shows(solver, objective):
    names = [solver, "raven", *objective.split("+")]
    shown = {row["setting"]: row["limit"] for name in names for row in rpmbench.list(name).rows}
    largest = registry().solvers.find(solver).presets[-1]
    owners = Experiment.named(solver, objective, "raven", largest, "own").settings
    sizes = {key: value for key, value in flatten(owners).items() if is_size(value)}
    assert len(sizes) >= 10
    for key, value in sizes.items():
        over = [shown[key] + 1, *value[1:]] if type(value) is list else shown[key] + 1
        with pytest.raises(UserError, match=rf"{key} cannot be .* or equal to {shown[key]}\b"):
            override(owners, {key: over})


@pytest.mark.parametrize("solver", [solver.name for solver in registry().solvers])
def test_every_preset_is_within_the_limits(solver):
    task = "raven" if solver == "svae-cmrb" else "pgm-neutral"
    for preset in registry().solvers.find(solver).presets:
        owners = Experiment.named(solver, "choice", task, preset, "own").settings
        assert override(owners, flatten(owners)) == owners


@pytest.mark.parametrize(
    ("changes", "limit"),
    [
        ({"task.test": 10**12}, "1000000,"),
        ({"world.codes": 10**9}, "65536"),
        ({"brando.options": 10**7}, "1024"),
        ({"solver.channels": [8] * 1000}, "at most 32"),
        ({"train.steps": 10**8, "train.batch": 1000}, "2,000,000,000"),
    ],
)
def test_a_run_past_a_limit_is_refused_before_any_work(changes, limit, store):
    with pytest.raises(UserError, match=limit):
        rpmbench.run("dio", "brando+world", task="raven-center", set=changes, store=store)
    assert not store.exists()


def test_a_commands_count_has_a_limit(tmp_path):
    for command in (
        lambda: rpmbench.data_export(task="raven", out=tmp_path / "out", count=10**12),
        lambda: rpmbench.data_audit(task="raven", count=10**12, set={"task.train": "unlimited"}),
        lambda: rpmbench.generate("abc", count=10**12, store=tmp_path),
    ):
        with pytest.raises(UserError, match="--count must be from 1 to 1000000"):
            command()


def test_a_stored_run_may_be_older_than_a_limit():
    assert restore({"task": TaskSettings()}, {"task.train": 10**14})["task"].train == 10**14


@pytest.mark.parametrize("allocate", [torch.empty, np.empty])
def test_sizes_that_are_too_large_only_together_get_a_message(allocate):
    with pytest.raises(UserError, match="ran out of memory"), explaining_failures():
        allocate(10**17)

import sys
from importlib.metadata import EntryPoint, entry_points
from types import SimpleNamespace

import pytest
from torch import nn

from rpmbench import UserError, hookimpl
from rpmbench.discovery import registry
from tests.toys import Linear


@hookimpl
def rpmbench_solvers():
    rival = Linear()
    rival.name = "dio"
    return [Linear(), rival]


@pytest.fixture
def plugins(monkeypatch):
    """The built-ins, after one that is broken and this module."""
    extra = [EntryPoint(name, name, "rpmbench") for name in ("no_such_module", __name__)]
    points = [*extra, *entry_points(group="rpmbench")]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    return registry.Registry()


def test_a_broken_plugin_is_reported_and_the_others_load(plugins):
    assert list(plugins.failures) == ["no_such_module"]
    assert isinstance(plugins.solvers.find("linear"), Linear)
    assert len(plugins.tasks.offers) == 3 * 8 + 8


def test_two_plugins_with_one_name_are_both_named(plugins):
    with pytest.raises(UserError, match=r"test_registry and rpmbench\.solvers\.dio"):
        plugins.solvers.find("dio")


def registered(monkeypatch, **hooks):
    module = SimpleNamespace(**{name: hookimpl(hook) for name, hook in hooks.items()})
    point = SimpleNamespace(value="mine", load=lambda: module)
    monkeypatch.setattr(registry, "entry_points", lambda group: [point])
    return registry.Registry()


@pytest.mark.parametrize(
    "hooks",
    [
        {"rpmbench_tasks": lambda: ["not a task"]},
        {"rpmbench_tasks": lambda: sys.exit(1)},
        {"rpmbench_taks": lambda: [None]},
    ],
)
def test_a_plugin_registers_all_or_nothing(monkeypatch, hooks):
    found = registered(monkeypatch, rpmbench_solvers=lambda: [Linear()], **hooks)
    with pytest.raises(UserError, match="mine is broken"):
        found.solvers.find("linear")


def test_a_plain_modules_class_will_do_for_a_solver_but_not_twice(monkeypatch):
    found = registered(monkeypatch, rpmbench_solvers=lambda: [nn.Identity, nn.ReLU, nn.ReLU])
    assert found.solvers.find("identity").network is nn.Identity
    with pytest.raises(UserError, match="mine and mine"):
        found.solvers.find("relu")

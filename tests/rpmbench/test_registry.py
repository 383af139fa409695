from importlib.metadata import EntryPoint, entry_points

import pytest

from rpmbench import UserError, hookimpl, registry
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

"""`rpmbench list`: the installed plugins, or one plugin's settings."""

import builtins
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from ..api.limits import limits
from ..api.plugin import PRESETS, Objective, Plugin, Solver, Task
from ..discovery.registry import registry
from ..discovery.scripts import names_a_file
from ..errors import unknown
from ..settings import Owners, flatten, spell

SHOWN_FOR = "i-raven-center"  # presets may depend on the task


@dataclass(frozen=True)
class Listing:
    """Rows that print as a table."""

    rows: builtins.list[dict[str, Any]]
    title: str = ""

    def __repr__(self) -> str:
        cells = [{name: spell(value) for name, value in row.items()} for row in self.rows]
        table = tabulate(cells, headers="keys", disable_numparse=True) or "It has no settings."
        return f"{self.title}\n\n{table}".lstrip()


def list(name: str | None = None, *, task: str = SHOWN_FOR) -> Listing:
    """List the installed solvers, objectives and tasks, or the settings of one.

    Args:
        name: A plugin, or "file.py:Class", whose settings to show in each preset.
        task: The task that the presets are shown for, as they may depend on it.
    """
    plugins = registry()
    offers: builtins.list[tuple[str, Plugin]] = [
        (catalogue.kind, plugin) for catalogue in plugins.catalogues for plugin in catalogue
    ]
    if name is None:
        rows = [(kind, plugin.name, plugin.summary) for kind, plugin in offers]
        rows += [("broken", origin, error) for origin, error in plugins.failures.items()]
        rows += [
            ("clash", key, f"comes from {' and '.join(origin for origin, _ in rivals)}")
            for catalogue in plugins.catalogues
            for key, rivals in catalogue.offers.items()
            if len(rivals) > 1
        ]
        return Listing([dict(zip(("kind", "name", "about"), row, strict=True)) for row in rows])
    for kind, plugin in [("solver", plugins.solver(name))] if names_a_file(name) else offers:
        if plugin.name == name or names_a_file(name):
            title = f"{name} ({kind}): {plugin.summary}"
            if not isinstance(plugin, Task):
                title += f"\nPresets are shown for --task {task}."
            return Listing(_settings(plugin, task), title)
    raise unknown("plugin", name, (plugin.name for _, plugin in offers))


def _settings(plugin: Plugin, task: str) -> builtins.list[dict[str, Any]]:
    presets = _presets(plugin, task)
    columns = {name: flatten(owners) for name, owners in presets.items()}
    columns["limit"] = {
        f"{owner}.{name}": most
        for owners in presets.values()
        for owner, settings in owners.items()
        for name, most in limits(settings).items()
    }
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    return [
        {"setting": key, **{name: column.get(key, "") for name, column in columns.items()}}
        for key in keys
    ]


def _presets(plugin: Plugin, task: str) -> dict[str, Owners]:
    if isinstance(plugin, Task):
        return {"generated": {"task": plugin.settings}, "files": {"task": plugin.settings.whole()}}
    info = registry().tasks.find(task).info
    if isinstance(plugin, Solver):
        return {
            preset: dict(zip(("solver", "train"), plugin.preset(preset, info), strict=True))
            for preset in plugin.presets
        }
    assert isinstance(plugin, Objective)
    return {preset: {plugin.name: plugin.preset(preset, info)} for preset in PRESETS}

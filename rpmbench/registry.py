"""Finding the installed plugins. One that is broken never takes the others with it."""

from collections import defaultdict
from functools import cache
from importlib.metadata import entry_points
from typing import Generic, TypeVar

import pluggy

from . import hooks
from .errors import UserError, unknown
from .interfaces import Objective, Plugin, Solver, Task

P = TypeVar("P", bound=Plugin)


class Catalogue(Generic[P]):
    """The plugins of one kind, by name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.offers: dict[str, dict[str, P]] = defaultdict(dict)  # by name, then by entry point

    def find(self, wanted: str) -> P:
        if wanted not in self.offers:
            raise unknown(self.kind, wanted, self.offers)
        plugin, *rivals = self.offers[wanted].values()
        if rivals:
            origins = " and ".join(self.offers[wanted])
            raise UserError(f"The {self.kind} {wanted!r} comes from {origins}. Keep only one.")
        return plugin


class Registry:
    """Everything that the `rpmbench` entry points offer."""

    def __init__(self) -> None:
        self.solvers = Catalogue[Solver]("solver")
        self.objectives = Catalogue[Objective]("objective")
        self.tasks = Catalogue[Task]("task")
        self.catalogues = (self.solvers, self.objectives, self.tasks)
        self.failures: dict[str, str] = {}
        for point in entry_points(group="rpmbench"):
            try:
                self._add(point.value, point.load())
            except Exception as error:
                self.failures[point.value] = f"{type(error).__name__}: {error}"

    def _add(self, origin: str, module: object) -> None:
        manager = pluggy.PluginManager("rpmbench")  # one each, so that errors have an owner
        manager.add_hookspecs(hooks)
        manager.register(module)
        manager.check_pending()
        for catalogue in self.catalogues:
            for plugins in getattr(manager.hook, f"rpmbench_{catalogue.kind}s")():
                for plugin in plugins:
                    catalogue.offers[plugin.name][origin] = plugin


@cache
def registry() -> Registry:
    return Registry()

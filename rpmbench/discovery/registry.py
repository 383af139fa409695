"""Finding the installed plugins. One that is broken never takes the others with it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import Any

import pluggy

from ..api import hooks
from ..api.plugin import Objective, Plugin, Solver, Task
from ..errors import UserError, unknown
from .adapters import as_solver
from .scripts import names_a_file, solver_from_file


class Catalogue[P: Plugin]:
    """The plugins of one kind, by name."""

    def __init__(self, base: type[P], failures: dict[str, str]) -> None:
        self.base, self.kind = base, base.__name__.lower()
        self.offers: dict[str, list[tuple[str, P]]] = defaultdict(list)  # each with its origin
        self._failures = failures

    def __iter__(self) -> Iterator[P]:
        return (plugin for offers in self.offers.values() for _, plugin in offers)

    def find(self, wanted: str) -> P:
        if wanted not in self.offers:
            broken = "".join(f" {name} is broken: {why}" for name, why in self._failures.items())
            raise UserError(f"{unknown(self.kind, wanted, self.offers)}{broken}")
        (_, plugin), *rivals = self.offers[wanted]
        if rivals:
            origins = " and ".join(origin for origin, _ in self.offers[wanted])
            raise UserError(f"The {self.kind} {wanted!r} comes from {origins}. Keep only one.")
        return plugin


class Registry:
    """Everything that the `rpmbench` entry points offer."""

    def __init__(self) -> None:
        self.failures: dict[str, str] = {}
        self.solvers = Catalogue(Solver, self.failures)  # type: ignore[type-abstract]
        self.objectives = Catalogue(Objective, self.failures)
        self.tasks = Catalogue(Task, self.failures)
        self.catalogues: tuple[Catalogue[Any], ...] = (self.solvers, self.objectives, self.tasks)
        self.loggers: dict[str, Callable[..., object]] = {}
        for point in entry_points(group="rpmbench"):
            try:
                self._add(point.value, point.load())
            except (Exception, SystemExit) as error:
                self.failures[point.value] = f"{type(error).__name__}: {error}"

    def solver(self, name: str) -> Solver:
        """An installed solver, or one given as `file.py:ClassName`."""
        return solver_from_file(name) if names_a_file(name) else self.solvers.find(name)

    def _add(self, origin: str, module: object) -> None:
        manager = pluggy.PluginManager("rpmbench")  # one each, so that errors have an owner
        manager.add_hookspecs(hooks)
        manager.register(module)
        manager.check_pending()
        offered = [
            (catalogue, _checked(catalogue, offer))
            for catalogue in self.catalogues
            for offers in getattr(manager.hook, f"rpmbench_{catalogue.kind}s")()
            for offer in offers
        ]
        for catalogue, plugin in offered:  # only now, so that it registers all or nothing
            catalogue.offers[plugin.name].append((origin, plugin))
        if manager.hook.rpmbench_metrics.get_hookimpls():
            self.loggers[origin] = manager.hook.rpmbench_metrics


def _checked(catalogue: Catalogue[Any], offer: object) -> Plugin:
    plugin: Any = as_solver(offer) if catalogue.base is Solver else offer
    if not isinstance(plugin, catalogue.base):
        raise TypeError(f"{offer!r} is not an instance of rpmbench.{catalogue.base.__name__}")
    if not isinstance(plugin.name, str) or not plugin.name or {"+", ","} & set(plugin.name):
        raise ValueError(f"the name {plugin.name!r} must be text without + or commas")
    if catalogue.base is Objective and plugin.name in ("solver", "train", "task"):
        raise ValueError(f"the name {plugin.name!r} is taken by other settings")
    return plugin


@cache
def registry() -> Registry:
    return Registry()

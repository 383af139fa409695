"""DIO (Song and Yuan, arXiv:2508.15387), as published and in smaller forms."""

from collections.abc import Sequence
from dataclasses import replace

from rpmbench import Needs, Preset, Recipe, Solver, TaskInfo, hookimpl
lazy from rpmbench.nn import Model

from . import presets
from .settings import DioSettings
lazy from .network import DioNetwork


class Dio(Solver):
    name = "dio"
    summary = "Checks that patterns drawn from subsets of rows and columns agree"
    features = frozenset({"tokens", "patterns"})

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[DioSettings, Recipe]:
        forms = {"quick": presets.quick, "standard": presets.standard, "paper": presets.paper}
        return forms[preset](task)

    def departures(self, preset: Preset) -> Sequence[str]:
        return presets.DEPARTURES if preset == "paper" else ()

    def panel_size(self, settings: DioSettings) -> int:
        return settings.pixels

    def build(self, settings: DioSettings, task: TaskInfo, needs: Needs) -> Model:
        unread = "patterns" not in needs.features  # and then a learned pool could learn nothing
        return DioNetwork(replace(settings, pooling="mean") if unread else settings, needs.spare)


@hookimpl
def rpmbench_solvers() -> list[Solver]:
    return [Dio()]

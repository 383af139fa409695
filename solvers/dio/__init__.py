"""DIO (Song and Yuan, arXiv:2508.15387), as published and in smaller forms."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from rpmbench import Needs, Preset, Recipe, Solver, TaskInfo, hookimpl

from . import presets
from .settings import DioSettings

if TYPE_CHECKING:
    from rpmbench.nn import Model


class Dio(Solver):
    name = "dio"
    summary = "Checks that patterns drawn from subsets of rows and columns agree"
    features = frozenset({"tokens", "patterns"})

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[DioSettings, Recipe]:
        forms = {"quick": presets.quick, "standard": presets.standard, "paper": presets.paper}
        return forms[preset](task)

    def departures(self, preset: Preset) -> Sequence[str]:
        return presets.DEPARTURES if preset == "paper" else ()

    def build(self, settings: DioSettings, task: TaskInfo, needs: Needs) -> Model:
        from .network import DioNetwork

        unread = "patterns" not in needs.features  # and then a learned pool could learn nothing
        return DioNetwork(replace(settings, pooling="mean") if unread else settings, needs.spare)


@hookimpl
def rpmbench_solvers() -> list[Solver]:
    return [Dio()]

"""Brando: a second network invents more wrong options, as tokens, from the context alone."""

from collections.abc import Sequence

from rpmbench import Objective, Preset, TaskInfo, hookimpl
lazy from rpmbench.nn import ObjectiveModule, TokenShape

from .settings import DEPARTURES, PRESETS, BrandoSettings
lazy from .module import BrandoModule


class Brando(Objective):
    name = "brando"
    summary = "Also reject wrong options that a second network invents (Song and Yuan, 2025)"

    def preset(self, preset: Preset, task: TaskInfo) -> BrandoSettings:
        return PRESETS[preset]

    def departures(self, preset: Preset) -> Sequence[str]:
        return DEPARTURES if preset == "paper" else ()

    def build(self, settings: BrandoSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        return BrandoModule(settings, shape)


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [Brando()]

"""Brando: a second network invents more wrong options, as tokens, from the context alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rpmbench import Objective, Preset, TaskInfo, hookimpl

from .settings import DEPARTURES, PRESETS, BrandoSettings

if TYPE_CHECKING:
    from rpmbench.nn import ObjectiveModule, TokenShape


class Brando(Objective):
    name = "brando"
    summary = "Also reject wrong options that a second network invents (Song and Yuan, 2025)"

    def preset(self, preset: Preset, task: TaskInfo) -> BrandoSettings:
        return PRESETS[preset]

    def departures(self, preset: Preset) -> Sequence[str]:
        return DEPARTURES if preset == "paper" else ()

    def build(self, settings: BrandoSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        from .module import BrandoModule

        return BrandoModule(settings, shape)


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [Brando()]

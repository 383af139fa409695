"""WORLD: tokens gather around a few components, from which panels can be drawn again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rpmbench import Needs, Objective, Preset, TaskInfo, hookimpl

from .settings import DEPARTURES, PRESETS, WorldSettings

if TYPE_CHECKING:
    from rpmbench.nn import ObjectiveModule, TokenShape


class World(Objective):
    name = "world"
    summary = "Also model panels as a mixture of components, and so draw answers (Song and Yuan)"
    needs = Needs(spare=True)

    def preset(self, preset: Preset, task: TaskInfo) -> WorldSettings:
        return PRESETS[preset]

    def departures(self, preset: Preset) -> Sequence[str]:
        return DEPARTURES if preset == "paper" else ()

    def build(self, settings: WorldSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        from .module import WorldModule

        return WorldModule(settings, shape)


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [World()]

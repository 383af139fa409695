"""WORLD: tokens gather around a few components, from which panels can be drawn again."""

from collections.abc import Sequence

from rpmbench import Needs, Objective, Preset, TaskInfo, hookimpl
lazy from rpmbench.nn import ObjectiveModule, TokenShape

from .settings import DEPARTURES, PRESETS, WorldSettings
lazy from .module import WorldModule


class World(Objective):
    name = "world"
    summary = "Also model panels as a mixture of components, and so draw answers (Song and Yuan)"
    needs = Needs(spare=True)

    def preset(self, preset: Preset, task: TaskInfo) -> WorldSettings:
        return PRESETS[preset]

    def departures(self, preset: Preset) -> Sequence[str]:
        return DEPARTURES if preset == "paper" else ()

    def build(self, settings: WorldSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        return WorldModule(settings, shape)


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [World()]

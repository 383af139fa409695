"""A solver that reasons about how sets of values overlap, whichever values they are."""

from rpmbench import Needs, Preset, Recipe, Solver, TaskInfo, hookimpl
lazy from rpmbench.nn import Model

from .settings import PIXELS, VennSettings
lazy from .network import VennNetwork

# A task of any other family gets the defaults, which leave nothing out.
FAMILIES = {
    "pgm": VennSettings(white=False, groups=1, sizes="table"),
    "raven": VennSettings(strokes=False),
}


class Venn(Solver):
    name = "venn"
    summary = "Judges how sets of values overlap, and so carries over to new values"
    features = frozenset({"tokens", "fixed tokens", "patterns"})
    presets = ("quick", "standard")

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[VennSettings, Recipe]:
        steps, lr = (600, 1e-2) if preset == "quick" else (1_500, 5e-3)
        recipe = Recipe(steps=steps, optimiser="muon", lr=lr, warmup=30, augment=())
        return FAMILIES.get(task.family, VennSettings()), recipe

    def panel_size(self, settings: VennSettings) -> int:
        return PIXELS

    def build(self, settings: VennSettings, task: TaskInfo, needs: Needs) -> Model:
        return VennNetwork(settings, task.columns, "patterns" in needs.features)


@hookimpl
def rpmbench_solvers() -> list[Solver]:
    return [Venn()]

"""A semantic VAE reads each object, and cognitive maps predict the ninth panel (Zhao et al.)."""

from collections.abc import Sequence

from rpmbench import Needs, Preset, Recipe, Solver, TaskInfo, UserError, hookimpl
lazy from rpmbench.nn import Model
lazy from rpmbench.training import ModelWithObjectives, Stage

from .settings import DEPARTURES, PRESETS, SvaeSettings
lazy from .cells import SIDE
lazy from .model import SvaeModel
lazy from .stages import stages


class SvaeCmrb(Solver):
    name = "svae-cmrb"
    summary = "Reads objects into symbols, and reasons with maps of relations (Zhao et al., 2023)"
    needs = Needs(supervision="attributes")

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[SvaeSettings, Recipe]:
        return PRESETS[preset]

    def departures(self, preset: Preset) -> Sequence[str]:
        return DEPARTURES if preset == "paper" else ()

    def panel_size(self, settings: SvaeSettings) -> int:
        return SIDE

    def build(self, settings: SvaeSettings, task: TaskInfo, needs: Needs) -> Model:
        if task.family != "raven":
            raise UserError(f"{self.name} knows the layouts of the RAVEN family only.")
        return SvaeModel(settings, task.configurations)

    def stages(self, trainable: ModelWithObjectives, recipe: Recipe) -> Sequence[Stage]:
        return stages(trainable, recipe)


@hookimpl
def rpmbench_solvers() -> list[Solver]:
    return [SvaeCmrb()]

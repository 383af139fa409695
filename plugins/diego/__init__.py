"""DIEGO: the answer's patterns must point to the rules that made the puzzle."""

from rpmbench import Needs, Objective, Preset, TaskInfo, hookimpl
lazy from rpmbench.nn import ObjectiveModule, TokenShape

from .settings import DiegoSettings
lazy from .module import DiegoModule
lazy from .verifier import VerifierModule


class Diego(Objective):
    name = "diego"
    summary = "Also match the answer's patterns to a dictionary of rules (Song and Yuan, 2025)"
    needs = Needs(features=frozenset({"patterns"}), supervision="rules")

    def preset(self, preset: Preset, task: TaskInfo) -> DiegoSettings:
        return DiegoSettings() if preset == "paper" else DiegoSettings("factored")

    def build(self, settings: DiegoSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        assert task.rules, "`needs` asks for them"
        return DiegoModule(settings, shape, task.rules)


class DiegoVerifier(Diego):
    name = "verifier"
    summary = "DIEGO that also refuses wrong options, for `generate --verifier train`"
    verifies_with = "dio"

    def build(self, settings: DiegoSettings, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        assert task.rules, "`needs` asks for them"
        return VerifierModule(settings, shape, task.rules)


@hookimpl
def rpmbench_objectives() -> list[Objective]:
    return [Diego(), DiegoVerifier()]

"""The standard baselines, rebuilt from their descriptions, and one that never sees the context."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from rpmbench import Needs, Preset, Recipe, Solver, TaskInfo, hookimpl
lazy from rpmbench.nn import Model

from . import presets

EPOCHS = "Its epochs are turned into steps on the standard training set, whatever task.train is."


@dataclass
class Baseline(Solver):
    name: str
    summary: str = field()  # no default, though `Solver` has one
    network: str  # "module:Class" in this package
    forms: Callable[[Preset, TaskInfo], tuple[Any, Recipe]]
    differences: tuple[str, ...]  # between `paper` and the publication
    features: frozenset[str] = frozenset({"tokens", "patterns"})

    @property
    def modules(self) -> list[str]:
        return [__name__, f"{__name__}.{self.network.partition(':')[0]}"]

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[Any, Recipe]:
        return self.forms(preset, task)

    def departures(self, preset: Preset) -> Sequence[str]:
        return self.differences if preset == "paper" else ()

    def panel_size(self, settings: Any) -> int:
        return settings.pixels

    def build(self, settings: Any, task: TaskInfo, needs: Needs) -> Model:
        return getattr(import_module(self.modules[1]), self.network.partition(":")[2])(settings)


@hookimpl
def rpmbench_solvers() -> list[Solver]:
    return [
        Baseline(
            "scl",
            "Scattering Compositional Learner: shared relations on each feature (Wu et al., 2020)",
            "scl:Scl",
            presets.scl,
            (EPOCHS,),
        ),
        Baseline(
            "rel-base",
            "Residual convolutions over each completed sequence (Spratley et al., 2020)",
            "rel_base:RelBase",
            presets.rel_base,
            (EPOCHS, "The options are not shuffled, as each is scored alone."),
        ),
        Baseline(
            "mrnet",
            "Compares rows and columns at three scales (Benny et al., 2021)",
            "mrnet:MrNet",
            presets.mrnet,
            ("The authors stop early, in two runs. Here those are two stages of 100 epochs each.",),
        ),
        Baseline(
            "predrnet",
            "Reasons from the error in predicting the ninth panel (Yang et al., 2023)",
            "predrnet:PredRNet",
            presets.predrnet,
            (
                EPOCHS,
                "Panels are resized by area means, not by nearest neighbour.",
                "Each panel is mirrored on its own, and only where that keeps the rule labels.",
            ),
        ),
        Baseline(
            "wren",
            "Wild Relation Network: sums over all pairs of panels (Barrett et al., 2018)",
            "wren:Wren",
            presets.wren,
            (EPOCHS, "It is the form without rule labels. The objective diego adds them."),
        ),
        Baseline(
            "copinet",
            "Contrasts each option with all the others (Zhang et al., 2019)",
            "copinet:CoPINet",
            presets.copinet,
            (EPOCHS, "The inference stem's BatchNorm sees the options as well as the context."),
        ),
        Baseline(
            "blind",
            "Sees only the options, and so measures how far they give the answer away",
            "blind:Blind",
            presets.blind,
            ("It is our own network, and has no published form.",),
            features=frozenset(),
        ),
    ]

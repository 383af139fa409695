"""From names and `--set` values to a combination of plugins that is known to fit together."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

from .errors import UserError, unknown
from .identity import code_digest, digest
from .interfaces import SUPERVISIONS, Needs, Objective, Preset, Recipe, Solver, Task
from .paths import is_file
from .registry import registry
from .result import Result
from .settings import Owners, difference, override, restore
lazy from .nn import as_model
lazy from .nn.probe import probed_shape
lazy from .seeding import seeded
lazy from .training import Learner

RECIPES = ("own", "common")


@dataclass(frozen=True)
class Experiment:
    solver: Solver
    stack: tuple[Objective, ...]  # in alphabetical order, without those that add nothing
    task: Task
    objective: str  # the stack's name
    preset: Preset
    defaults: Owners
    settings: Owners

    @classmethod
    def named(cls, solver: str, objective: str, task: str, preset: str, recipe: str) -> Self:
        """With the preset's settings."""
        plugins = registry()
        the_solver, the_task = plugins.solver(solver), plugins.tasks.find(task)
        asked = [plugins.objectives.find(name) for name in sorted(set(objective.split("+")))]
        stack = tuple(one for one in asked if not one.empty)
        if preset not in the_solver.presets:
            raise unknown("preset", preset, the_solver.presets)
        if recipe not in RECIPES:
            raise unknown("recipe", recipe, RECIPES)

        solver_settings, own_recipe = the_solver.preset(preset, the_task.info)
        defaults = {
            "solver": solver_settings,
            "train": own_recipe if recipe == "own" else Recipe(),
            "task": the_task.settings,
            **{one.name: one.preset(preset, the_task.info) for one in stack},
        }
        name = "+".join(one.name for one in stack or asked)
        experiment = cls(the_solver, stack, the_task, name, preset, defaults, defaults)
        experiment._check_needs()
        return experiment

    @classmethod
    def of(cls, run: Result) -> Self:
        """As it was for a stored run."""
        if run.source and not is_file(file := Path(run.source.rpartition(":")[0])):
            raise UserError(
                f"Run {run.id} needs its solver's file, {file}. If that has moved, repeat the "
                f"run with the new path and `--init {run.id} --steps 0`, and use the new run."
            )
        fresh = cls.named(
            run.source or run.solver, run.objective, run.train_task, run.preset, run.recipe
        )
        return replace(fresh, settings=restore(fresh.settings, run.settings))

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        return replace(self, settings=override(self.settings, changes))

    def with_objective(self, objective: Objective) -> Self:
        """With that objective alone, at its preset's settings."""
        own = {objective.name: objective.preset(self.preset, self.task.info)}
        changed = replace(
            self, stack=(objective,), objective=objective.name, settings={**self.settings, **own}
        )
        changed._check_needs()
        return changed

    def on_files(self) -> Self:
        defaults = {**self.defaults, "task": self.task.settings.whole()}
        return replace(self, defaults=defaults, settings=defaults)

    @property
    def recipe(self) -> Recipe:
        return cast(Recipe, self.settings["train"])

    @property
    def recipe_name(self) -> str:
        """A solver's own recipe may be the common one, and is then called so."""
        return "common" if self.defaults["train"] == Recipe() else "own"

    @property
    def changed(self) -> dict[str, Any]:
        return difference(self.settings, self.defaults)

    @property
    def needs(self) -> Needs:
        parts = [self.solver.needs, *(one.needs for one in self.stack)]
        return Needs(
            features=frozenset().union(*(part.features for part in parts)),
            supervision=max((part.supervision for part in parts), key=SUPERVISIONS.index),
            spare=any(part.spare for part in parts),
        )

    @property
    def source(self) -> str | None:
        return self.solver.script.source if self.solver.script else None

    def code(self) -> str:
        """A hash of all the code that decides the result, and of the files that `build` read."""
        return self._code(self.task.modules)

    def model_code(self) -> str:
        return self._code([])

    def _code(self, task_modules: list[str]) -> str:
        modules = [name for one in (self.solver, *self.stack) for name in one.modules]
        inputs: list[object] = []
        if script := self.solver.script:
            modules += script.modules
            inputs = [sorted(script.inputs.hashes), getattr(self.solver, "sizes", None)]
        sources = code_digest(["rpmbench.training", *modules, *task_modules])
        return digest(sources, inputs)[:6]

    def build(self, seed: int) -> Learner:
        """The untrained model with its objectives, on the CPU, so that any device starts alike."""
        with seeded(seed=seed):
            return self._build()

    def _build(self) -> Learner:
        with self.solver.script.inputs.watched() if self.solver.script else nullcontext():
            module = self.solver.build(self.settings["solver"], self.task.info, self.needs)
        model = as_model(module)
        modules = {}
        if self.stack:
            shape = probed_shape(model, self.solver.name, "patterns" in self.needs.features)
            info = self.task.info
            modules = {
                one.name: one.build(self.settings[one.name], shape, info) for one in self.stack
            }
        declared = {objective.name: objective.needs.supervision for objective in self.stack}
        return Learner(model, modules, {"solver": self.solver.needs.supervision, **declared})

    def _check_needs(self) -> None:
        for one in self.stack:
            if missing := sorted((one.needs.features | {"tokens"}) - self.solver.features):
                raise UserError(
                    f"The objective {one.name} needs {' and '.join(missing)}, which the solver "
                    f"{self.solver.name} does not offer. Use --objective choice, or make its model "
                    "a rpmbench.nn.TokenNetwork, with `encoder`, `shape` and `reason` (a Solver "
                    "class must also list them in `features`)."
                )
        labelled = {
            "answers": True,
            "rules": self.task.info.rules,
            "attributes": self.task.info.objects,
        }
        for part in (self.solver, *self.stack):
            if not labelled[part.needs.supervision]:
                raise UserError(
                    f"{part.name} learns from {part.needs.supervision}, "
                    f"which the task {self.task.name} does not label."
                )

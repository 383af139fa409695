"""From names and `--set` values to a combination of plugins that is known to fit together."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

from ..api.plugin import (
    AUGMENTATIONS,
    SUPERVISIONS,
    Augmentation,
    Needs,
    Objective,
    Preset,
    Recipe,
    Solver,
    Task,
)
from ..discovery.registry import registry
from ..errors import UserError, unknown
from ..hashing import HARNESS_VERSION, code_digest, digest, is_library, is_ours, sources_of
from ..settings import Owners, difference, override, restore
from ..store.summaries import Result
lazy from ..nn import as_model
lazy from ..nn.shapes import probed_shape
lazy from ..runtime.seeding import seeded
lazy from ..training import ModelWithObjectives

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
    def named(
        cls, solver: str | Solver, objective: str, task: str, preset: str, recipe: str
    ) -> Self:
        """With the preset's settings."""
        plugins = registry()
        the_solver = plugins.solver(solver) if isinstance(solver, str) else solver
        the_task = plugins.tasks.find(task)
        asked = [plugins.objectives.find(name) for name in sorted(set(objective.split("+")))]
        stack = tuple(part for part in asked if not part.empty)
        if preset not in the_solver.presets:
            raise unknown("preset", preset, the_solver.presets)
        if recipe not in RECIPES:
            raise unknown("recipe", recipe, RECIPES)

        solver_settings, own_recipe = the_solver.preset(preset, the_task.info)
        defaults = {
            "solver": solver_settings,
            "train": own_recipe if recipe == "own" else Recipe(),
            "task": the_task.settings,
            **{part.name: part.preset(preset, the_task.info) for part in stack},
        }
        name = "+".join(part.name for part in stack or asked)
        experiment = cls(the_solver, stack, the_task, name, preset, defaults, defaults)
        experiment._check_needs()
        return experiment

    @classmethod
    def of(cls, run: Result, solver: str | Solver) -> Self:
        """As it was for a stored run."""
        fresh = cls.named(solver, run.objective, run.train_task, run.preset, run.recipe)
        return replace(fresh, settings=restore(fresh.settings, run.settings))

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        settings = override(self.settings, changes)
        # Augmentations that the task never allows are no part of a change.
        augment, usual = self._applied(settings["train"]), self.defaults["train"]
        augment = usual.augment if augment == self._applied(usual) else augment
        train = replace(settings["train"], augment=augment)
        return replace(self, settings={**settings, "train": train})

    def _applied(self, recipe: Recipe) -> tuple[Augmentation, ...]:
        info = self.task.info
        return tuple(
            name
            for name in AUGMENTATIONS
            if name in recipe.augment
            and set(info.augmentations.get(name, ())) & set(info.configurations)
        )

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
        parts = [self.solver.needs, *(objective.needs for objective in self.stack)]
        return Needs(
            features=frozenset().union(*(part.features for part in parts)),
            supervision=max((part.supervision for part in parts), key=SUPERVISIONS.index),
            spare=any(part.spare for part in parts),
        )

    @property
    def source(self) -> str | None:
        return self.solver.script.source if self.solver.script else None

    @property
    def is_built_in(self) -> bool:
        """If so, its id covers all that decides the result, and it needs no probe."""
        return all(map(is_ours, self._modules + self.task.modules))

    def code(self) -> str:
        """A hash of the plugins' code, and of the files that a user's solver read when built."""
        return self._code(self.task.modules)

    def model_code(self) -> str:
        return self._code([])

    def user_files(self) -> dict[Path, bytes]:
        """The source of its plugins that are neither built in nor installed for good."""
        return {
            source.file: source.content
            for source in sources_of(self._modules + self.task.modules)
            if not (is_ours(source.module) or is_library(source.file))
        }

    @property
    def _modules(self) -> list[str]:
        modules = [name for plugin in (self.solver, *self.stack) for name in plugin.modules]
        return modules + (self.solver.script.modules if self.solver.script else [])

    def _code(self, task_modules: list[str]) -> str:
        inputs: list[object] = []
        if script := self.solver.script:
            inputs = [sorted(script.inputs.hashes.values()), getattr(self.solver, "sizes", None)]
        return digest(HARNESS_VERSION, code_digest(self._modules + task_modules), inputs)[:6]

    def build(self, seed: int) -> ModelWithObjectives:
        """The untrained model with its objectives, on the CPU, so that any device starts alike."""
        with seeded(seed=seed):
            return self._build()

    def _build(self) -> ModelWithObjectives:
        with self.solver.script.inputs.watched() if self.solver.script else nullcontext():
            module = self.solver.build(self.settings["solver"], self.task.info, self.needs)
        model = as_model(module)
        modules = {}
        if self.stack:
            shape = probed_shape(model, self.solver.name, "patterns" in self.needs.features)
            info = self.task.info
            modules = {
                objective.name: objective.build(self.settings[objective.name], shape, info)
                for objective in self.stack
            }
        declared = {objective.name: objective.needs.supervision for objective in self.stack}
        return ModelWithObjectives(
            model, modules, {"solver": self.solver.needs.supervision, **declared}
        )

    def _check_needs(self) -> None:
        for objective in self.stack:
            if missing := sorted((objective.needs.features | {"tokens"}) - self.solver.features):
                raise UserError(
                    f"The objective {objective.name} needs {' and '.join(missing)}, which the "
                    f"solver {self.solver.name} does not offer. Use --objective choice, or make "
                    "its model a rpmbench.nn.TokenNetwork, with `encoder`, `shape` and `reason` "
                    "(a Solver class must also list them in `features`)."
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

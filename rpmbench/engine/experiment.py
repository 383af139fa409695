"""From names and `--set` values to a combination of plugins that is known to fit together."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, cast

from ..api.plugin import (
    AUGMENTATIONS,
    Augmentation,
    Needs,
    Objective,
    Preset,
    Recipe,
    Solver,
    Task,
    most_supervision,
)
from ..discovery.registry import registry
from ..errors import UserError, check_choice
from ..filesystem import PathLike
from ..hashing import HARNESS_VERSION, code_digest, digest, is_library, is_ours, sources_of
from ..nn import as_model
from ..nn.shapes import probed_shape
from ..runtime.devices import Precision
from ..runtime.seeding import seeded
from ..settings import Owners, difference, override, restore
from ..store import Result
from ..training import ModelWithObjectives

RECIPES = ("own", "common")


@dataclass(frozen=True)
class Experiment:
    """A solver, its objectives and a task, with all their settings. It has no seed or data."""

    solver: Solver
    stack: tuple[Objective, ...]  # in alphabetical order, without those that add nothing
    task: Task
    objective: str  # the stack's name
    preset: Preset
    defaults: Owners
    settings: Owners

    def __post_init__(self) -> None:
        for objective in self.stack:
            if missing := sorted((objective.needs.features | {"tokens"}) - self.solver.features):
                raise UserError(
                    f"The objective {objective.name} needs {' and '.join(missing)}, which the "
                    f"solver {self.solver.name} does not offer. Use --objective choice, or make "
                    "its model a rpmbench.nn.TokenNetwork, with `encoder`, `shape` and `reason` "
                    "(a Solver class must also list them in `features`)."
                )
            if (
                "fixed tokens" in self.solver.features
                and "patterns" not in objective.needs.features
            ):
                raise UserError(
                    f"The objective {objective.name} works on tokens alone, but those of "
                    f"{self.solver.name} are fixed measurements, which it could neither train nor "
                    "imitate. Use --objective choice, or one that reads patterns, such as diego."
                )
        info = self.task.info
        labelled = {"answers": True, "rules": info.rules, "attributes": info.objects}
        for part in (self.solver, *self.stack):
            if not labelled[part.needs.supervision]:
                raise UserError(
                    f"{part.name} learns from {part.needs.supervision}, "
                    f"which the task {self.task.name} does not label."
                )

    @classmethod
    def named(
        cls,
        solver: str | Solver,
        objective: str,
        task: str,
        preset: str,
        recipe: str,
        data: PathLike | None = None,
    ) -> Self:
        """With the preset's settings."""
        plugins = registry()
        the_solver = plugins.solver(solver) if isinstance(solver, str) else solver
        the_task = plugins.tasks.find(task)
        asked = [plugins.objectives.find(name) for name in sorted(set(objective.split("+")))]
        stack = tuple(part for part in asked if not part.empty)
        preset = check_choice("preset", preset, the_solver.presets)
        solver_settings, own_recipe = the_solver.preset(preset, the_task.info)
        defaults = {
            "solver": solver_settings,
            "train": own_recipe if check_choice("recipe", recipe, RECIPES) == "own" else Recipe(),
            "task": the_task.default_settings(data),
            **{part.name: part.preset(preset, the_task.info) for part in stack},
        }
        name = "+".join(part.name for part in stack or asked)
        return cls(the_solver, stack, the_task, name, preset, defaults, defaults)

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
        allowed, present = self.task.info.augmentations, set(self.task.info.configurations)
        wanted = (name for name in AUGMENTATIONS if name in recipe.augment)
        return tuple(name for name in wanted if present.intersection(allowed.get(name, ())))

    def with_objective(self, objective: Objective) -> Self:
        """With that objective alone, at its preset's settings."""
        own = {objective.name: objective.preset(self.preset, self.task.info)}
        return replace(
            self, stack=(objective,), objective=objective.name, settings={**self.settings, **own}
        )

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
            supervision=most_supervision(*(part.supervision for part in parts)),
            spare=any(part.spare for part in parts),
        )

    @property
    def source(self) -> str | None:
        return self.solver.script.source if self.solver.script else None

    @property
    def is_built_in(self) -> bool:
        """If so, its id covers all that decides the result, and it needs no probe."""
        return all(map(is_ours, self._modules + self.task.modules))

    def code(self, task: Task | None = None) -> str:
        """A hash of the plugins' code, and of the files that a user's solver read when built."""
        return self._code((task or self.task).modules)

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

    def build(self, seed: int, precision: Precision = "fp32") -> ModelWithObjectives:
        """The untrained model with its objectives, on the CPU, so that any device starts alike."""
        info, objectives = self.task.info, {}
        with seeded(seed=seed):
            with self.solver.script.inputs.watched() if self.solver.script else nullcontext():
                module = self.solver.build(self.settings["solver"], info, self.needs)
            model = as_model(module)
            if self.stack:
                shape = probed_shape(model, self.solver.name, "patterns" in self.needs.features)
            for part in self.stack:
                objectives[part.name] = part.build(self.settings[part.name], shape, info)
        declared = {part.name: part.needs.supervision for part in self.stack}
        declared["solver"] = self.solver.needs.supervision
        return ModelWithObjectives(model, objectives, declared, precision)

    def panel_size(self) -> int:
        """A user's solver is built in any case, as what it then reads is part of its id."""
        stated = self.is_built_in and self.solver.panel_size(self.settings["solver"])
        return stated or self.build(0).model.pixels

"""What a plugin registers: light descriptors, which import torch only when asked to build."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from annotated_types import Ge, Le, Lt

from ..errors import UserError
from .limits import LARGEST_SEED, MOST_SCORED, MOST_SEEN, Count, Many

if TYPE_CHECKING:
    from ..data import Generator, Judge, Reader
    from ..discovery.scripts import Script
    from ..filesystem import PathLike
    from ..nn import Model, ObjectiveModule, TokenShape
    from ..training import ModelWithObjectives, Stage

Split = Literal["train", "val", "test"]
Preset = Literal["quick", "standard", "paper"]
Phase = Literal["base", "refine"]
Supervision = Literal["answers", "rules", "attributes"]
Augmentation = Literal["flip-x", "flip-y", "half-turn", "swap-rows", "transpose"]

SPLITS: tuple[Split, ...] = get_args(Split)
PRESETS: tuple[Preset, ...] = get_args(Preset)
PHASES: tuple[Phase, ...] = get_args(Phase)
SUPERVISIONS: tuple[Supervision, ...] = get_args(Supervision)  # from least to most
AUGMENTATIONS: tuple[Augmentation, ...] = get_args(Augmentation)

Amount = Annotated[float, Ge(0), Lt(float("inf"))]
Share = Annotated[float, Ge(0), Le(1)]


def most_supervision(*kinds: Supervision) -> Supervision:
    return max(kinds, key=SUPERVISIONS.index, default="answers")


@dataclass(frozen=True)
class Rules:
    """A task's rule vocabulary. A puzzle's label gives each slot one value of each factor."""

    slots: tuple[str, ...]
    factors: Mapping[str, tuple[str, ...]]

    def spell(self, label: Sequence[Sequence[int]]) -> dict[str, dict[str, str]]:
        """One puzzle's label in words, by slot and then by factor."""
        return {
            slot: {name: self.factors[name][at] for name, at in zip(self.factors, row, strict=True)}
            for slot, row in zip(self.slots, label, strict=True)
            if row[0] >= 0
        }


def describe_rules(spelt: Mapping[str, Mapping[str, str]]) -> list[str]:
    """What `Rules.spell` gives, as a line for each slot."""
    return [
        f"{slot}: " + ", ".join(f"{factor} {value}" for factor, value in factors.items())
        for slot, factors in spelt.items()
    ]


@dataclass(frozen=True)
class Objects:
    """A task's object labels. Each slot of a panel has a level of each attribute, or -1 in all."""

    slots: int
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class TaskInfo:
    """All that a solver or an objective may know of a task.

    Args:
        family: A trained solver can be scored on any task of its family.
        configurations: The names of its layouts. Each has a generator of its own.
        rules: Its rule vocabulary, if it labels rules.
        train_size: The size of the standard training split, for recipes that count epochs.
        columns: Whether rules also run down the columns.
        objects: Its object labels, if it can say what each panel holds.
        augmentations: For each one, the configurations in which it keeps the answer and the rules.
    """

    family: str
    configurations: tuple[str, ...]
    rules: Rules | None = None
    train_size: int = 6_000
    columns: bool = False
    objects: Objects | None = None
    augmentations: Mapping[Augmentation, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class TaskSettings:
    """The `task.*` settings that every task has. Sizes count puzzles per configuration.

    `seed` chooses the generated puzzles, or the subset of the files. It is not the run's seed.
    """

    train: Annotated[int, Ge(1), Le(10**12)] | Literal["unlimited"] = 6_000
    val: Annotated[int, Ge(1), Le(MOST_SCORED)] | Literal["unlimited"] = 2_000
    test: Annotated[int, Ge(1), Le(MOST_SCORED)] | Literal["unlimited"] = 2_000
    seed: Annotated[int, Ge(0), Le(LARGEST_SEED)] = 0

    def whole(self) -> Self:
        """With no split cut short, which is the default for files."""
        return replace(self, train="unlimited", val="unlimited", test="unlimited")


@dataclass(frozen=True)
class Recipe:
    """The `train.*` settings. The defaults are the common recipe, `--recipe common`.

    Args:
        steps, batch: The number of training steps, and of puzzles in each.
        micro_batch: The most puzzles in one forward pass, and so what BatchNorm sees.
        optimiser, lr, betas, weight_decay: As in torch. Biases and norms never decay.
        clip: The largest gradient norm. 0 turns clipping off.
        warmup, schedule: The steps over which the learning rate rises, and how it then falls.
        augment: The augmentations to apply, each only where the task allows it.
        refine_from: The share of the steps after which the `refine` phase begins, if there is one.
        refine_lr: The learning rate of that phase.
    """

    steps: Annotated[int, Ge(0), Le(10**9)] = 3_000
    batch: Many = 32
    micro_batch: Count = 32
    optimiser: Literal["adam", "adamw", "muon"] = "adamw"
    lr: Amount = 2e-3
    betas: tuple[Annotated[float, Ge(0), Lt(1)], Annotated[float, Ge(0), Lt(1)]] = (0.9, 0.98)
    weight_decay: Amount = 0.01
    clip: Amount = 1.0
    warmup: Annotated[int, Ge(0), Le(10**9)] = 50
    schedule: Literal["trapezoid", "exponential", "constant"] = "trapezoid"
    augment: tuple[Augmentation, ...] = AUGMENTATIONS
    refine_from: Share = 0.7
    refine_lr: Amount = 1e-4

    def __post_init__(self) -> None:
        if self.steps * self.batch > MOST_SEEN:
            raise UserError(
                f"{self.steps:,} steps of {self.batch:,} puzzles are too many. "
                f"The limit on train.steps times train.batch is {MOST_SEEN:,}."
            )


@dataclass(frozen=True)
class Needs:
    """What a part requires of the others. It is checked before any work.

    Args:
        features: What the solver must offer: "tokens", "patterns".
        supervision: The labels that it learns from: "answers", "rules" or "attributes".
        spare: Whether it wants a second half for each token, if the solver can give one.
    """

    features: frozenset[str] = frozenset()
    supervision: Supervision = "answers"
    spare: bool = False


@dataclass(frozen=True)
class NoSettings:
    """The settings of a plugin that has none."""


class Plugin:
    """What tasks, solvers and objectives have in common."""

    name: str
    summary: str = ""
    needs: Needs = Needs()

    @property
    def modules(self) -> list[str]:
        """Those whose source, with all that they import, goes into a run's id."""
        return [type(self).__module__]

    def departures(self, preset: Preset) -> Sequence[str]:
        """Where a preset departs from the publication that it follows."""
        return ()


class Task(Plugin):
    """A kind of puzzle: generated, read from files, or both. Give it a `name` and an `info`."""

    info: TaskInfo
    settings: TaskSettings = TaskSettings()

    def default_settings(self, data: PathLike | None) -> TaskSettings:
        """Files are used whole. Generated puzzles come in the numbers that `settings` gives."""
        return self.settings if data is None else self.settings.whole()

    def generators(self, settings: Any) -> Sequence[Generator]:
        """One generator for each of `info.configurations`."""
        raise UserError(f"Task {self.name} has no generator. Give its files with --data.")

    def reader(self) -> Reader:
        """What makes sense of the files given with `--data`."""
        raise UserError(f"Task {self.name} has no file format. Leave out --data.")

    def judge(self) -> Judge | None:
        """What can tell from the rules alone whether a drawn answer is right."""
        return None


class Solver(Plugin, ABC):
    """A way to score the eight options of a puzzle. Give it a `name`, and write `build`."""

    features: frozenset[str] = frozenset()  # what its model offers to objectives
    presets: tuple[Preset, ...] = PRESETS
    script: Script | None = None  # if it was loaded from a file

    def preset(self, preset: Preset, task: TaskInfo) -> tuple[Any, Recipe]:
        """Its `solver.*` settings, as a frozen dataclass, and its `train.*` settings."""
        return NoSettings(), Recipe()

    @abstractmethod
    def build(self, settings: Any, task: TaskInfo, needs: Needs) -> Model:
        """An untrained model with these `solver.*` settings, which meets the objectives' needs."""

    def panel_size(self, settings: Any) -> int | None:
        """Its model's `pixels`, if that is known without building the model."""
        return None

    def stages(self, trainable: ModelWithObjectives, recipe: Recipe) -> Sequence[Stage]:
        """How to train it. The default is gradient descent, with a stage for each phase."""
        return trainable.gradient_stages(recipe)


class Objective(Plugin):
    """Something more to learn from than the answer. This base class adds nothing."""

    # Set if it is the learned judge of drawn answers: the solver that it is then trained with.
    verifies_with: str | None = None

    def preset(self, preset: Preset, task: TaskInfo) -> Any:
        """Its `<name>.*` settings, as a frozen dataclass."""
        return NoSettings()

    def build(self, settings: Any, shape: TokenShape, task: TaskInfo) -> ObjectiveModule:
        """The module with its loss terms, for a solver whose tokens have this `shape`."""
        raise NotImplementedError

    @property
    def empty(self) -> bool:
        """Whether it builds nothing, and so makes no difference to a stack."""
        return type(self).build is Objective.build

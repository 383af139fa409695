"""Each baseline's presets. `quick` was tuned a little on validation, and `standard` not at all."""

from dataclasses import replace
from typing import Any

from rpmbench import Preset, Recipe, TaskInfo

from .settings import (
    BlindSettings,
    CoPINetSettings,
    MrNetSettings,
    PredRNetSettings,
    RelBaseSettings,
    SclSettings,
    WrenSettings,
)


def _published(task: TaskInfo, epochs: int, batch: int, lr: float, **rest: Any) -> Recipe:
    plain = Recipe(
        steps=epochs * task.train_size // batch,
        batch=batch,
        micro_batch=batch,
        optimiser="adam",
        lr=lr,
        betas=(0.9, 0.999),
        weight_decay=0.0,
        clip=0.0,
        warmup=0,
        schedule="constant",
        augment=(),
        refine_lr=lr / 10,
    )
    return replace(plain, **rest)


def _small[S](
    preset: Preset, quick: S, standard: S, steps: int = 2_500, lr: float = 1e-2
) -> tuple[S, Recipe]:
    recipe = Recipe(steps, optimiser="muon", lr=lr, weight_decay=0.05, warmup=40, refine_lr=lr / 4)
    return (quick, recipe) if preset == "quick" else (standard, replace(recipe, steps=8_000))


def scl(preset: Preset, task: TaskInfo) -> tuple[SclSettings, Recipe]:
    if preset == "paper":
        return SclSettings(), _published(task, 200, 128, 5e-3, optimiser="adamw", weight_decay=0.01)
    quick = SclSettings(pixels=40, channels=(16, 32, 32), relations=3)
    return _small(preset, quick, SclSettings(pixels=80))


def rel_base(preset: Preset, task: TaskInfo) -> tuple[RelBaseSettings, Recipe]:
    if preset == "paper":
        return RelBaseSettings(), _published(task, 251, 32, 3e-4)
    quick = RelBaseSettings(40, 3, (16, 8), (32, 32), hidden=128, dropout=0.0, score_dropout=0.0)
    return _small(preset, quick, replace(quick, pixels=80, channels=(16, 4), sequence=(32, 64)))


def mrnet(preset: Preset, task: TaskInfo) -> tuple[MrNetSettings, Recipe]:
    if preset == "paper":
        decay = 0.0 if task.columns else 1e-5
        recipe = _published(
            task, 200, 32, 1e-3, weight_decay=decay, refine_from=0.5, refine_lr=1e-3
        )
        return MrNetSettings(), recipe
    quick = MrNetSettings(pixels=40, width=8, blocks=1, columns=task.columns)
    return _small(preset, quick, replace(quick, pixels=64))


def predrnet(preset: Preset, task: TaskInfo) -> tuple[PredRNetSettings, Recipe]:
    if preset == "paper" and task.columns:
        recipe = _published(task, 100, 256, 1e-3, weight_decay=1e-7, augment=("flip-x",))
        return PredRNetSettings(score_dropout=0.5, columns=True), recipe
    if preset == "paper":
        recipe = _published(task, 100, 128, 1e-3, weight_decay=1e-5, augment=("flip-x",))
        return PredRNetSettings(), recipe
    quick = PredRNetSettings(40, (8, 16, 32, 32), 16, 32, 2, 324, 128, 0.0, 0.0, task.columns)
    return _small(preset, quick, replace(quick, pixels=64, blocks=3, pooled=576))


def wren(preset: Preset, task: TaskInfo) -> tuple[WrenSettings, Recipe]:
    if preset == "paper":
        return WrenSettings(), _published(task, 200, 32, 1e-4)
    quick = WrenSettings(40, (16, 32, 32), 128, (128, 128), score_dropout=0.0)
    standard = replace(quick, pixels=80, channels=(16, 32, 32, 32), pairs=(256, 256))
    return _small(preset, quick, standard, lr=4e-3)


def copinet(preset: Preset, task: TaskInfo) -> tuple[CoPINetSettings, Recipe]:
    if preset == "paper":
        return CoPINetSettings(), _published(task, 200, 32, 1e-3)
    quick = CoPINetSettings(pixels=48, width=16, line_epsilon=1e-5)
    return _small(preset, quick, replace(quick, pixels=64))


def blind(preset: Preset, task: TaskInfo) -> tuple[BlindSettings, Recipe]:
    return _small(preset, BlindSettings(), BlindSettings(80, (16, 32, 32, 32)), steps=1_500)

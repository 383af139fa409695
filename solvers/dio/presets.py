"""DIO's presets."""

from dataclasses import replace

from rpmbench import Recipe, TaskInfo

from .settings import DioSettings

DEPARTURES = (
    "The choice loss is cross-entropy with a margin, as in the authors' code, because Eq. 8 has "
    "no lower bound (solver.loss=literal restores it).",
    "The paper gives no layer sizes, so they follow the authors' code.",
    "The paper gives no budget. This recipe has batches of 128 where its source has 500.",
    "The published RAVEN figures very probably used over 20 times the standard training set.",
)


def quick(task: TaskInfo) -> tuple[DioSettings, Recipe]:
    settings = DioSettings(
        pixels=40,
        width=8,
        encoder="convolution",
        reasoner="light",
        slots=2,
        pattern_width=16,
        hidden=64,
        axes="apart" if task.columns else "rows",
        noise=0.0,
        delta=1.0,
    )
    return settings, Recipe(steps=1_500, lr=4e-3, weight_decay=0.05, warmup=40)


def standard(task: TaskInfo) -> tuple[DioSettings, Recipe]:
    settings, recipe = quick(task)
    return settings, replace(recipe, steps=15_000)


def paper(task: TaskInfo) -> tuple[DioSettings, Recipe]:
    recipe = Recipe(
        steps=100_000,
        batch=128,
        micro_batch=32,
        lr=1e-3,
        betas=(0.9, 0.999),
        weight_decay=0.0,
        warmup=0,
        schedule="exponential",
        augment=(),
    )
    return DioSettings(), recipe

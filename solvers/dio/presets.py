"""DIO's presets."""

from dataclasses import replace

from rpmbench import Recipe, TaskInfo

from .settings import DioSettings

DEPARTURES = (
    "The choice loss is cross-entropy with a margin, as in the authors' code, because Eq. 8 has "
    "no lower bound (solver.loss=literal restores it).",
    "The paper gives no layer sizes, BatchNorm or noise, so they follow the authors' code.",
    "The paper gives no budget. This recipe clips gradients, and has batches of 128, not 500.",
    "The published RAVEN figures very probably used over 20 times the standard training set.",
)


def quick(task: TaskInfo) -> tuple[DioSettings, Recipe]:
    settings = DioSettings(
        width=8,
        encoder="convolution",
        reasoner="light",
        slots=2,
        pattern_width=32,
        hidden=64,
        axes="apart" if task.columns else "rows",
        pooling="learned",
        noise=0.0,
        delta=1.0,
    )
    narrow = len(task.configurations) == 1 and not task.columns
    steps = 2_500 if narrow else 3_000
    recipe = Recipe(steps=steps, optimiser="muon", lr=1e-2, weight_decay=0.05, warmup=40)
    return settings, replace(recipe, refine_from=0.4, refine_lr=8e-3)


def standard(task: TaskInfo) -> tuple[DioSettings, Recipe]:
    settings, recipe = quick(task)
    wider = replace(
        settings, tokens=32, channels=(24, 32, 48), forms=96, features=256, pattern_width=16
    )
    return wider, replace(
        recipe, steps=8_000, batch=64, micro_batch=64, lr=8e-3, weight_decay=0.1, warmup=100
    )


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

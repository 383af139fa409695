from dataclasses import dataclass

import pytest

from rpmbench import Recipe, TaskSettings, UserError
from rpmbench.api.plugin import PRESETS
from rpmbench.engine.experiment import Experiment
from rpmbench.settings import flatten, override, restore, spell

OWNERS = {"train": Recipe(), "task": TaskSettings()}


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("train.lr", "3e-4", 3e-4),
        ("train.steps", "10_000", 10_000),
        ("train.betas", "0.8, 0.9", [0.8, 0.9]),
        ("train.augment", "", []),
        ("task.train", "unlimited", "unlimited"),
        ("task.train", "12", 12),
    ],
)
def test_text_becomes_the_settings_type(key, text, value):
    assert flatten(override(OWNERS, {key: text}))[key] == value


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("train.step", "1", "Unknown setting 'train.step'. Did you mean 'train.steps'"),
        ("lr", "1", "Unknown setting 'lr'.*train.lr"),
        ("train.batch", "many", "train.batch cannot be 'many': it should be a valid integer"),
        ("train.batch", "1.5", "valid integer"),
        ("train.batch", "0", "greater than 0"),
        ("train.lr", "nan", "train.lr cannot be 'nan'"),
        ("train.lr", "inf", "train.lr cannot be 'inf'"),
        ("train.schedule", "cosine", "'trapezoid', 'exponential' or 'constant'"),
        ("task.train", "all", "valid integer.*or it should be 'unlimited'"),
    ],
)
def test_a_bad_setting_is_named_with_what_it_takes(key, text, message):
    with pytest.raises(UserError, match=message):
        override(OWNERS, {key: text})


@pytest.mark.parametrize("preset", PRESETS)
def test_every_listed_value_can_be_typed_back(preset):
    owners = Experiment.named("dio", "diego", "pgm-neutral", preset, "own").settings
    typed = {key: spell(value) for key, value in flatten(owners).items()}
    assert override(owners, typed) == owners


def test_a_setting_added_after_a_run_takes_its_default_and_not_todays_preset():
    @dataclass(frozen=True)
    class Settings:
        old: int = 1
        new: bool = False

    today = {"solver": Settings(old=2, new=True)}
    assert restore(today, {"solver.old": 3}) == {"solver": Settings(old=3, new=False)}

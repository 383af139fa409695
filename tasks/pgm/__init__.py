"""PGM's eight regimes: DeepMind's files, or puzzles generated in their style."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from rpmbench import Task, TaskInfo, TaskSettings, hookimpl
lazy from rpmbench.data import Generator, Reader

from .vocabulary import ARCHIVES, RULES
lazy from .generator import PgmGenerator
lazy from .reader import PgmReader


@dataclass(frozen=True)
class PgmSettings(TaskSettings):
    options: Literal["official", "balanced"] = "official"  # official ones give the answer away
    distractors: bool = True  # whether attributes without a rule may vary


class PgmTask(Task):
    settings = PgmSettings(train=1_200_000, val=2_000, test=10_000)

    def __init__(self, regime: str) -> None:
        self.regime = regime
        self.name = f"pgm-{regime}"
        self.summary = f"PGM-style puzzles, or the official {ARCHIVES[regime]}.tar.gz"
        self.info = TaskInfo(
            family="pgm",
            configurations=(regime,),
            rules=RULES,
            train_size=1_200_000,
            columns=True,
            # No mirroring: it would turn one type of triangle or diagonal into another.
            augmentations={"transpose": (regime,)},
        )

    def generators(self, settings: PgmSettings) -> Sequence[Generator]:
        return [PgmGenerator(self.regime, settings.options == "balanced", settings.distractors)]

    def reader(self) -> Reader:
        return PgmReader(self.regime)


@hookimpl
def rpmbench_tasks() -> Iterator[Task]:
    return map(PgmTask, ARCHIVES)

"""RAVEN, I-RAVEN and RAVEN-FAIR: all seven configurations together, or one of them."""

from collections.abc import Iterator, Sequence

from rpmbench import Augmentation, Task, TaskInfo, TaskSettings, hookimpl
lazy from rpmbench.data import Generator, Judge, Reader

from .vocabulary import DATASETS, FOLDERS, OBJECTS, RULES
lazy from .generator import RavenGenerator
lazy from .judge import RavenJudge
lazy from .reader import RavenReader

# Where each augmentation keeps both the answer and the rule labels. A flip must not move an
# entity to another slot. A half turn reverses the slots of a grid, and so only a rule's sign.
_AUGMENTATIONS: dict[Augmentation, tuple[str, ...]] = {
    "flip-x": ("center", "ud", "oic"),
    "flip-y": ("center", "lr", "oic"),
    "half-turn": ("2x2", "3x3", "oig"),
    "swap-rows": tuple(FOLDERS),
}


class RavenTask(Task):
    def __init__(self, dataset: str, configuration: str | None = None) -> None:
        self.dataset = dataset
        self.name = f"{dataset}-{configuration}" if configuration else dataset
        scope = FOLDERS[configuration] if configuration else "all seven configurations"
        self.summary = f"{dataset.upper()}, {scope}"
        configurations = (configuration,) if configuration else tuple(FOLDERS)
        self.info = TaskInfo(
            family="raven",
            configurations=configurations,
            rules=RULES,
            objects=OBJECTS,
            train_size=6_000 * len(configurations),
            augmentations=_AUGMENTATIONS,
        )

    def generators(self, settings: TaskSettings) -> Sequence[Generator]:
        return [RavenGenerator(self.dataset, name) for name in self.info.configurations]

    def reader(self) -> Reader:
        return RavenReader(self.dataset, self.info.configurations)

    def judge(self) -> Judge:
        return RavenJudge(self.info.configurations)


@hookimpl
def rpmbench_tasks() -> Iterator[Task]:
    for dataset in DATASETS:
        for configuration in (None, *FOLDERS):
            yield RavenTask(dataset, configuration)

"""Writing generated puzzles as files in their dataset's official format."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch

from ..api.plugin import SPLITS, Split, Task, TaskSettings
from ..console import bar, say
from ..filesystem import filling
from .files.npz import mark_exported
from .generated import Stream

EXPORTED_AT_ONCE = 40
# As in RAVEN, the last digit of a file's number gives its split.
SPLIT_OF_DIGIT = np.repeat(SPLITS, (6, 2, 2))


def export(task: Task, settings: TaskSettings, count: int, folder: Path) -> None:
    generators = task.generators(settings)
    written = dict.fromkeys(SPLITS, 0)
    with filling(folder) as scratch, bar("export") as progress, ThreadPoolExecutor() as pool:
        for place, generator in enumerate(generators):
            numbers = np.arange(len(range(place, count, len(generators))))
            for split in SPLITS:
                own = numbers[SPLIT_OF_DIGIT[numbers % 10] == split]
                stream = Stream(generator, split, settings.seed)
                for files in _files(stream, split, own.tolist(), pool):
                    for name, content in files.items():
                        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
                        signed = mark_exported(content) if name.endswith(".npz") else content
                        (scratch / name).write_bytes(signed)
                    written[split] += 1
                    progress.update(sum(written.values()) / count)
    sizes = ", ".join(f"{size:,} {split}" for split, size in written.items())
    say(f"Wrote {sizes}. They are generated, not the official set.")


def _files(
    stream: Stream, split: Split, numbers: list[int], pool: ThreadPoolExecutor
) -> Iterator[Mapping[str, bytes]]:
    """The files of a stream's first puzzles, named by `numbers`."""
    for start in range(0, len(numbers), EXPORTED_AT_ONCE):
        names = numbers[start : start + EXPORTED_AT_ONCE]
        symbols = stream.symbols(start + np.arange(len(names)))
        tensors = {key: torch.from_numpy(array) for key, array in symbols.items()}
        drawn = stream.generator.draw(tensors).numpy()
        puzzles = [{key: array[row] for key, array in symbols.items()} for row in range(len(names))]
        yield from pool.map(stream.generator.files, puzzles, drawn, [split] * len(names), names)

"""`rpmbench data`: look at a puzzle, write puzzles in the official format, or import files."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..api.limits import MOST_LISTED
from ..api.plugin import SPLITS, PathLike, Split, TaskSettings
from ..console import bar, say
from ..data import open_splits
from ..data.files import mark_exported, open_cache
from ..data.generated import Stream
from ..discovery.registry import registry
from ..errors import check_range, unknown
from ..reporting.pictures import draw_puzzle
from ..settings import override
from .output import filling, out_file, writing

USUAL_PIXELS = 80
LARGEST_PIXELS = 320
EXPORTED_AT_ONCE = 40
# As in RAVEN, the last digit of a file's number gives its split.
SPLIT_OF_DIGIT = np.repeat(SPLITS, (6, 2, 2))


@dataclass(frozen=True)
class Shown:
    path: Path
    configuration: str
    answer: int  # from 0
    rules: dict[str, dict[str, str]]  # by slot, then by factor

    def __str__(self) -> str:
        rules = [
            f"  {slot}: " + ", ".join(f"{factor} {value}" for factor, value in factors.items())
            for slot, factors in self.rules.items()
        ]
        return "\n".join([f"{self.path}: {self.configuration}, answer {self.answer}", *rules])


def data_show(
    *,
    task: str,
    data: PathLike | None = None,
    split: str = "test",
    index: int = 0,
    pixels: int | None = None,
    set: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
) -> Shown:
    """Draw one puzzle as a PNG: at full size, or from files at the usual cache's 80 pixels."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    plugin = registry().tasks.find(task)
    settings = _settings(plugin.settings if data is None else plugin.settings.whole(), set)
    pixels = _checked(pixels if pixels is not None else 160 if data is None else USUAL_PIXELS)
    puzzles = open_splits(plugin, settings, data, pixels, [split])[split]
    check_range("--index", index, 0, len(puzzles) - 1)
    batch = puzzles.take(np.array([index]), torch.device("cpu"))
    path = out_file(out or f"{task}-{split}-{index}.png", ".png")
    with writing(path) as file:
        draw_puzzle(batch.images[0].numpy(), int(batch.answer)).save(file, "png")
    configuration = plugin.info.configurations[int(batch.configuration)]
    rules = plugin.info.rules.spell(batch.rules[0].tolist()) if plugin.info.rules else {}
    return Shown(path, configuration, int(batch.answer), rules)


def data_import(*, task: str, data: PathLike, pixels: int = USUAL_PIXELS) -> Path:
    """Build the cache that a run would build first, and give its folder.

    Unlike a run, it looks for a change in every file of a large folder.
    """
    return open_cache(registry().tasks.find(task), data, _checked(pixels), thorough=True).folder


def data_export(
    *, task: str, out: PathLike, count: int = 700, set: Mapping[str, Any] | None = None
) -> Path:
    """Write `count` generated puzzles in the official format to a new folder.

    Of every ten in a configuration, six are for training, two for validation and two for test.
    """
    plugin = registry().tasks.find(task)
    settings = _settings(plugin.settings, set)
    folder = Path(out).expanduser().absolute()
    check_range("--count", count, 1, MOST_LISTED)
    generators = plugin.generators(settings)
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
    return folder


def _files(
    stream: Stream, split: Split, numbers: list[int], pool: ThreadPoolExecutor
) -> Iterator[Mapping[str, bytes]]:
    """The files of a stream's first puzzles, named by `numbers`."""
    for start in range(0, len(numbers), EXPORTED_AT_ONCE):
        names = numbers[start : start + EXPORTED_AT_ONCE]
        symbols = stream.symbols(start + np.arange(len(names)))
        drawn = stream.generator.draw(
            {key: torch.from_numpy(array) for key, array in symbols.items()}
        )
        puzzles = [{key: array[row] for key, array in symbols.items()} for row in range(len(names))]
        yield from pool.map(
            stream.generator.files, puzzles, drawn.numpy(), [split] * len(names), names
        )


def _settings(defaults: TaskSettings, changes: Mapping[str, Any] | None) -> TaskSettings:
    settings: TaskSettings = override({"task": defaults}, changes or {})["task"]
    return settings


def _checked(pixels: int) -> int:
    check_range("--pixels", pixels, 1, LARGEST_PIXELS)
    return pixels

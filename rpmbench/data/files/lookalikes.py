"""Refusing a dataset whose files have the task's format, but whose puzzles are another's."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np
import torch

from ...api.plugin import SPLITS, Task
from ...console import say
from ...errors import UserError
from ...filesystem import PathLike
from .cache import Cache, Cached, Rows

SAMPLE = 336  # puzzles, shared equally among the splits and configurations
WRONG, RIGHT = log(100_000), log(1_000)  # the odds at which a dataset is refused, and confirmed


def confirm(task: Task, cache: Cache, data: PathLike) -> None:
    """It needs only the cache, and so holds for one that was copied or imported long ago."""
    reader = task.reader()
    if not reader.lookalikes:
        return
    rows = _sample(cache)
    batch = Cached(cache, rows).take(np.arange(len(rows)), torch.device("cpu"))
    evidence = reader.log_likelihoods(batch)
    odds = {name: (evidence[name] - evidence[reader.dataset]).numpy() for name in reader.lookalikes}
    for where, among in _parts(rows, task.info.configurations):
        totals = {name: float(own[among].sum()) for name, own in odds.items()}
        if totals[likeliest := max(totals, key=totals.__getitem__)] > WRONG:
            raise UserError(
                f"{data} holds {likeliest} puzzles{where}, not {reader.dataset}, as a blind vote "
                f"among the options of {len(rows[among]):,} of them shows. Choose another --task."
            )
    if possible := [name for name, own in odds.items() if own.sum() > -RIGHT]:
        say(
            f"A blind vote cannot tell whether {data} is {reader.dataset} or "
            f"{' or '.join(possible)}: {len(rows):,} puzzles at {cache.about['pixels']} pixels "
            "are too few. Make sure that --task names the right dataset."
        )


def _sample(cache: Cache) -> Rows:
    """Copies of a puzzle are no further evidence, and are left out."""
    groups = [
        rows[rows["configuration"] == configuration]
        for rows in map(cache.rows, SPLITS)
        for configuration in np.unique(rows["configuration"])
    ]
    each, rng = max(1, SAMPLE // len(groups)), np.random.default_rng(0)
    rows = np.concatenate([group[rng.permutation(len(group))[:each]] for group in groups])
    return rows[np.unique(rows["digest"], return_index=True)[1]]


def _parts(rows: Rows, configurations: Sequence[str]) -> Iterator[tuple[str, np.ndarray]]:
    """The whole, and then each part that may have been taken from another dataset."""
    yield "", np.ones(len(rows), bool)
    for place, split in enumerate(SPLITS):
        yield f" in its {split} split", rows["split"] == place
    for place, configuration in enumerate(configurations):
        yield f" in its configuration {configuration}", rows["configuration"] == place

"""Object labels, from the files that lie beside the puzzles' own."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...api.plugin import Task
from ...console import bar
from ...errors import UserError
from ...filesystem import PathLike
from .cache import ABOUT, Rows
from .locate import Search
from .npz import check_size
from .opening import absolute
from .sources import members, reading

Labels = Mapping[tuple[int, int], NDArray[Any]]  # by configuration and number


def training_objects(task: Task, data: PathLike, rows: Rows) -> NDArray[np.int8]:
    """For each of the training split's `rows`, `[16, slots, attributes]`. They are not cached."""
    search = Search(task.reader(), absolute(data))
    labels = {} if (search.given / ABOUT).exists() else _read(search)
    wanted = list(zip(rows["configuration"].tolist(), rows["number"].tolist(), strict=True))
    if missing := sum(key not in labels for key in wanted):
        raise UserError(
            f"This solver learns from object attributes, but {missing:,} of the {len(wanted):,} "
            f"training puzzles in {data} have no {search.reader.objects_suffix} file. Give --data "
            "the dataset with those files, or train on generated puzzles and score these with eval."
        )
    return np.stack([labels[key] for key in wanted]).astype(np.int8)


def _read(search: Search) -> Labels:
    reader = search.reader
    datasets: dict[PurePath, dict[tuple[int, int], NDArray[Any]]] = defaultdict(dict)
    with members(search.sources()[0]) as files, bar("labels") as progress:
        for file in files:
            if entry := reader.entry(file.path.with_suffix(".npz")):
                own = datasets[search.dataset_of(file.path)]
                if entry.split == "train" and file.path.suffix == reader.objects_suffix:
                    with reading(file.path):
                        check_size(file.size)
                        if found := reader.objects(file.read()):
                            own[found[0], entry.number] = found[1]
            progress.update(file.progress)
    return ChainMap(*(datasets[folder] for folder in search.parts(datasets)))

"""The official files of RAVEN, I-RAVEN and RAVEN-FAIR, which share one format."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any, cast
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from rpmbench import Split
from rpmbench.data import Arrays, BadFileError, Batch, Entry, Puzzle, Reader, load_arrays

from .configurations import ANGLES, COLORS, SIZES, TYPES
from .telltales import log_likelihoods
from .vocabulary import DATASETS, FOLDERS, OBJECTS, RULES

_FILE = re.compile(r"RAVEN_(\d{1,18})_(train|val|test)\.npz")
_FOLDER_NAMES = {
    "raven-fair": r"raven[-_ ]?f(air)?(?![a-z])|fair[-_ ]?raven",
    "i-raven": r"(?<![a-z])(i|balanced|impartial)[-_ ]?raven",
    "raven": r"^raven([-_ ]?\d+.*|\.[a-z0-9.]+)?$",
}
# The last layout in a file's `structure` tells its configuration, wherever the file lies.
_LAST_LAYOUTS = {
    "Center_Single": "center",
    "Distribute_Four": "2x2",
    "Distribute_Nine": "3x3",
    "Right_Center_Single": "lr",
    "Down_Center_Single": "ud",
    "In_Center_Single": "oic",
    "In_Distribute_Four": "oig",
}
_RELATIONS = ("constant", "progression", "arithmetic", "distribute-three")  # meta_matrix's columns
_NUMBER = 4  # and the column that tells a rule on number from one on position


class RavenReader(Reader):
    keys = ("image", "target", "meta_matrix", "structure")
    subfolders = frozenset(FOLDERS.values())
    objects_suffix = ".xml"

    def __init__(self, dataset: str, configurations: Sequence[str]) -> None:
        self.dataset = dataset
        self.lookalikes = tuple(other for other in DATASETS if other != dataset)
        self._configurations = list(configurations)
        folders = [FOLDERS[name] for name in configurations]
        self._other_folders = self.subfolders.difference(folders)
        folder = folders[0] if len(folders) == 1 else "<configuration>"
        self.pattern = f"{folder}/RAVEN_<number>_<split>.npz"

    def dataset_named(self, name: str) -> str | None:
        found = (key for key, form in _FOLDER_NAMES.items() if re.search(form, name.lower()))
        return next(found, None)

    def entry(self, path: PurePath) -> Entry | None:
        match = _FILE.fullmatch(path.name)
        if match is None or self.leaves_out(path):
            return None
        return Entry(cast(Split, match[2]), int(match[1]))

    def leaves_out(self, path: PurePath) -> bool:
        return path.parent.name in self._other_folders

    def decode(self, arrays: Arrays) -> Puzzle | None:
        images = arrays["image"]
        if images.shape != (16, 160, 160):
            raise BadFileError(f"has an image of shape {images.shape}, not (16, 160, 160)")
        configuration = _configuration(arrays["structure"])
        if configuration not in self._configurations:
            return None
        rules = _rules(arrays["meta_matrix"])
        return Puzzle(images, arrays["target"], rules, self._configurations.index(configuration))

    def objects(self, data: bytes) -> tuple[int, NDArray[Any]] | None:
        try:
            panels = list(ElementTree.fromstring(data).iter("Panel"))
            configuration = _configuration(
                np.array([layout.get("name") for layout in panels[0].iter("Layout")])
            )
            labels = np.stack([_entities(panel) for panel in panels]).reshape(16, OBJECTS.slots, -1)
        except (ElementTree.ParseError, ValueError, KeyError, IndexError, OverflowError) as error:
            raise BadFileError(f"is not the xml of a RAVEN puzzle ({error})") from None
        if configuration not in self._configurations:
            return None
        return self._configurations.index(configuration), labels

    def verify(self, named: str | None, samples: Mapping[PurePath, bytes]) -> None:
        possible = set(DATASETS)
        for path, data in sorted(samples.items(), key=lambda sample: sample[0].suffix != ".xml"):
            writers = _writers(path, data, named)
            if self.dataset not in writers:
                raise BadFileError(
                    f"holds {' or '.join(writers)} puzzles, not {self.dataset}, "
                    f"as {path.parent.name}/{path.name} shows. Choose another --task"
                )
            possible.intersection_update(writers)
        if named != self.dataset and named in possible:
            raise BadFileError(
                f"is named like {named}, and its files do not rule that out. If it really is "
                f"{self.dataset}, rename it"
            )

    def log_likelihoods(self, batch: Batch) -> Mapping[str, Tensor]:
        return log_likelihoods(batch)

    def advise(self, stray: PurePath) -> str:
        if stray.name.startswith("PGM_"):
            return "Those are PGM files, which need a pgm-* task."
        if self.leaves_out(stray):
            return "Those are of another configuration."
        return ""


def _writers(path: PurePath, data: bytes, named: str | None) -> tuple[str, ...]:
    """The datasets whose generators could have written a file."""
    if path.suffix == ".xml" and b"</Data>" in data:
        return ("i-raven",) if b"<Modified_attributes" in data else ("raven", "raven-fair")
    if path.suffix != ".npz" or (predict := load_arrays(data, ()).get("predict")) is None:
        return DATASETS
    if predict.ndim == 0:
        return ("raven", "i-raven")
    # RAVEN-FAIR's generator can write plain RAVEN too, and then calls the folder so.
    return ("raven-fair", "raven") if named == "raven" else ("raven-fair",)


def _entities(panel: ElementTree.Element) -> NDArray[np.int8]:
    entities, start = np.full((OBJECTS.slots, len(OBJECTS.attributes)), -1, np.int8), 0
    for layout in panel.iter("Layout"):
        boxes = json.loads(layout.attrib["Position"])
        for entity in layout:
            levels = [int(entity.attrib[name.title()]) for name in OBJECTS.attributes]
            if not all(
                map(range.__contains__, (TYPES, SIZES, COLORS, ANGLES), levels, strict=True)
            ):
                raise ValueError(f"no entity has the levels {levels}")
            entities[start + boxes.index(json.loads(entity.attrib["bbox"]))] = levels
        start += len(boxes)
    return entities


def _configuration(structure: NDArray[Any]) -> str:
    layouts = [name for name in structure.astype(str).flat if name in _LAST_LAYOUTS]
    if not layouts:
        raise BadFileError("has a structure that is none of the seven configurations")
    return _LAST_LAYOUTS[layouts[-1]]


def _rules(meta_matrix: NDArray[Any]) -> NDArray[np.int8]:
    if meta_matrix.shape != (8, 9):
        raise BadFileError(f"has a meta_matrix of shape {meta_matrix.shape}, not (8, 9)")
    rules = np.full((2, 4), -1, np.int8)
    for component, rows in enumerate(meta_matrix.reshape(2, 4, 9).tolist()):
        if component and not np.any(rows):
            break
        for index, (factor, values) in enumerate(RULES.factors.items()):
            row = rows[index]
            name = "+".join(name for name, bit in zip(_RELATIONS, row, strict=False) if bit)
            if factor == "layout" and name != "constant":
                name += "-number" if row[_NUMBER] else "-position"
            if name not in values:
                raise BadFileError(f"has a meta_matrix with no valid rule for {factor}")
            rules[component, index] = values.index(name)
    return rules

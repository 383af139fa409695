import io
import json
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import torch

from rpmbench.tasks.raven.generator import RavenGenerator
from rpmbench.tasks.raven.vocabulary import FOLDERS

from .official import from_symbols, from_xml, official_files, to_symbols


def covered(mask):
    runs = json.loads(mask)
    return {start + i for start, n in zip(runs[::2], runs[1::2], strict=True) for i in range(n)}


def elements(xml):
    """All but the list of edits, in document order, with entities in the order of their slots."""
    root = ElementTree.fromstring(xml)
    for layout in root.iter("Layout"):
        layout[:] = sorted(layout, key=lambda entity: entity.get("bbox"))
    return [element for element in root.iter() if element.tag != "Attribute"]


def test_writes_official_puzzles_as_the_official_generator_did(unpacked, dataset, configuration):
    generator = RavenGenerator(dataset, configuration)
    for number, (xml, arrays) in enumerate(official_files(unpacked, dataset, configuration)):
        symbols = to_symbols(from_xml(xml, arrays["target"]))
        files = generator.files(symbols, arrays["image"], "val", number)
        stem = f"{FOLDERS[configuration]}/RAVEN_{number}_val"
        assert files.keys() == {f"{stem}.npz", f"{stem}.xml"}

        with np.load(io.BytesIO(files[f"{stem}.npz"])) as ours:
            assert ours.keys() == arrays.keys()
            for key, array in arrays.items():
                np.testing.assert_array_equal(ours[key], array, err_msg=key, strict=True)

        for ours, theirs in zip(elements(files[f"{stem}.xml"]), elements(xml), strict=True):
            if ours.tag == "Entity":
                box, official_box = (json.loads(e.attrib.pop("real_bbox")) for e in (ours, theirs))
                assert box == pytest.approx(official_box, abs=1.1e-4)
                mask, official_mask = (e.attrib.pop("mask") for e in (ours, theirs))
                if mask != official_mask:  # OpenCV's versions round soft edges differently
                    pixels = covered(official_mask)
                    assert len(covered(mask) ^ pixels) < 0.01 * len(pixels)
            assert (ours.tag, ours.attrib) == (theirs.tag, theirs.attrib)


def test_generated_puzzles_survive_export(dataset, configuration):
    generator = RavenGenerator(dataset, configuration)
    symbols = generator.sample(np.random.default_rng(0), 1, "test")
    (images,) = generator.draw({name: torch.tensor(a) for name, a in symbols.items()}).numpy()
    puzzle = {name: array[0] for name, array in symbols.items()}
    npz, xml = generator.files(puzzle, images, "test", 0).values()

    with np.load(io.BytesIO(npz)) as arrays:
        assert {info.compress_type for info in arrays.zip.infolist()} == {zipfile.ZIP_DEFLATED}
        assert arrays["predict"].shape == ((1,) if dataset == "raven-fair" else ())
        np.testing.assert_array_equal(arrays["image"], images)
        read = to_symbols(from_xml(xml, arrays["target"]))
    for name in ("entities", "answer", "rules", "uniformity"):
        np.testing.assert_array_equal(read[name], puzzle[name], err_msg=name)
    assert (b"Modified_attributes" in xml) == (dataset == "i-raven")


def test_i_raven_lists_what_each_option_changes():
    generator = RavenGenerator("i-raven", "lr")
    symbols = generator.sample(np.random.default_rng(0), 5, "train")
    for number, puzzle in enumerate(from_symbols(symbols, "lr")):
        row = {name: array[number] for name, array in symbols.items()}
        _, xml = generator.files(row, np.zeros((16, 160, 160), np.uint8), "train", number).values()
        listed = [
            {(int(change.get("component_id")), change.get("name").lower()) for change in candidate}
            for candidate in ElementTree.fromstring(xml).iter("Candidate")
        ]
        assert listed == [
            {
                (index, field)
                for index, component in enumerate(puzzle.components)
                for field in ("type", "size", "color")
                if getattr(component.panels[8 + option][0], field)
                != getattr(component.panels[8 + puzzle.answer][0], field)
            }
            for option in range(8)
        ]

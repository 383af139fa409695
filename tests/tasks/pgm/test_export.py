import io
import zipfile

import numpy as np

from rpmbench.tasks.pgm.generator import PgmGenerator
from rpmbench.tasks.pgm.vocabulary import ATTRIBUTES, OBJECTS, RELATIONS

from . import oracle
from .helpers import draw, sample

GENERATOR = PgmGenerator("heldout-triple-pairs")


def test_a_file_holds_its_puzzle_under_the_official_name():
    symbols = sample(GENERATOR.regime, 6, "test")
    images = draw(symbols).numpy()
    for number, puzzle in enumerate(oracle.read(symbols)):
        row = {key: array[number] for key, array in symbols.items()}
        ((name, content),) = GENERATOR.files(row, images[number], "test", number).items()
        assert name == f"PGM_attr.rel.pairs_test_{number + 1}.npz"
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            assert {each.compress_type for each in archive.infolist()} == {zipfile.ZIP_DEFLATED}
        with np.load(io.BytesIO(content)) as file:
            assert np.array_equal(file["image"].reshape(16, 160, 160), images[number])
            assert file["target"] == puzzle.target
            assert set(map(tuple, file["relation_structure"].astype(str))) == puzzle.triples


def test_official_puzzles_are_exported_as_they_came(official, unpacked):
    folder = unpacked("pgm/attr.rel.pairs.tar.gz")
    for name, puzzle in list(official.items())[::5]:
        rules = np.zeros((2, 5), np.int8)
        for kind, attribute, relation in puzzle.triples:
            rules[OBJECTS.index(kind), ATTRIBUTES.index(attribute)] = RELATIONS.index(relation) + 1
        with np.load(folder / name) as file:
            real = dict(file)
        images = real["image"].reshape(16, 160, 160).astype(np.uint8)
        symbols = {"answer": np.int8(puzzle.target), "rules": rules}
        (content,) = GENERATOR.files(symbols, images, "val", 0).values()
        with np.load(io.BytesIO(content)) as file:
            ours = dict(file)
        assert ours.keys() == real.keys()
        for key, array in real.items():
            assert (ours[key].dtype, ours[key].shape) == (array.dtype, array.shape)
            if key.startswith("relation_structure"):  # the triples are in no particular order
                assert sorted(ours[key].tolist()) == sorted(array.tolist())
            else:
                assert np.array_equal(ours[key], array)

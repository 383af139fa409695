from itertools import product

import numpy as np
import pytest
import torch

from rpmbench.data import resize
from rpmbench.tasks.raven.configurations import CONFIGURATIONS
from rpmbench.tasks.raven.generator import RavenGenerator
from rpmbench.tasks.raven.shapes import appearance

from .official import from_xml, official_files, to_symbols


def test_redrawn_official_puzzles_match_their_pixels(unpacked, dataset, configuration):
    for xml, arrays in official_files(unpacked, dataset, configuration):
        symbols = to_symbols(from_xml(xml, arrays["target"]))
        batch = {name: torch.tensor(array)[None] for name, array in symbols.items()}
        (ours,) = RavenGenerator(dataset, configuration).draw(batch)
        for pixels in (160, 80, 40):
            error = resize(ours, pixels).short() - resize(torch.tensor(arrays["image"]), pixels)
            assert error.abs().max() <= 8


@pytest.mark.parametrize("device", ["cpu", "meta"])
def test_draws_on_the_device_of_the_symbols(configuration, device):
    generator = RavenGenerator("i-raven", configuration)
    symbols = generator.sample(np.random.default_rng(0), 3, "train")
    images = generator.draw({name: torch.tensor(a, device=device) for name, a in symbols.items()})
    assert images.shape == (3, 16, 160, 160)
    assert (images.dtype, images.device.type) == (torch.uint8, device)


def test_entities_with_the_same_pixels_have_the_same_appearance(configuration):
    geometry, generator = CONFIGURATIONS[configuration], RavenGenerator("raven", configuration)
    for component, span in zip(geometry.components, geometry.spans, strict=True):
        entities = list(product(*component.levels))
        panels = np.full((len(entities), geometry.spans[-1].stop, 4), -1, np.int8)
        panels[:, span.start] = entities
        images = generator.draw({"entities": torch.tensor(panels)}).numpy()
        first_look = {}
        for image, look in zip(images, appearance(geometry, panels).tolist(), strict=True):
            assert first_look.setdefault(image.tobytes(), look) == look
        # Nor does appearance merge more than it must: each one has its own upright image.
        upright = {image.tobytes() for image in images[panels[:, span.start, 3] == 3]}
        assert len(upright) == len({str(look) for look in first_look.values()})

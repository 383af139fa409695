"""Between pixels and objects, in both directions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import torch
from torch import Tensor, nn

from rpmbench.data import hash_images

from . import semantics
from .cells import DIVIDERS, LAYOUTS, SIDE, Part, spans
from .networks import Classifier, SemanticVae
from .settings import SvaeSettings

WITNESSES = 3  # the context panels that vote on a puzzle's configuration


class Perception(nn.Module):
    def __init__(self, settings: SvaeSettings, configurations: Sequence[str]) -> None:
        super().__init__()
        self.configurations = list(configurations)
        self.classifier = Classifier(settings, len(configurations)) if configurations[1:] else None
        self.shared = settings.shared
        parts = {
            part.reader(self.shared): part for name in configurations for part in LAYOUTS[name]
        }
        self.vaes = nn.ModuleDict({name: _vae(settings, part) for name, part in parts.items()})

    def vae(self, part: Part) -> SemanticVae:
        return cast(SemanticVae, self.vaes[part.reader(self.shared)])

    def forward(self, panels: Tensor) -> list[tuple[str, Tensor]]:
        """For each puzzle `[P, 160, 160]`: its configuration, and objects `[P, slots, 4]`."""
        kinds = panels.new_zeros(len(panels), dtype=torch.long)
        if self.classifier is not None:
            votes = self.classifier(panels[:, :WITNESSES].flatten(0, 1)).log_softmax(1)
            kinds = votes.unflatten(0, (len(panels), -1)).sum(1).argmax(1)
        found = {}
        for kind in kinds.unique().tolist():
            rows, name = (kinds == kind).nonzero()[:, 0], self.configurations[kind]
            own = panels.index_select(0, rows).flatten(0, 1)
            objects = torch.cat([self._read(part, own) for part in LAYOUTS[name]], dim=1)
            for row, reading in zip(
                rows.tolist(), objects.unflatten(0, (len(rows), -1)).cpu(), strict=True
            ):
                found[row] = name, reading
        return [found[row] for row in range(len(panels))]

    def paint(self, configuration: str, objects: Tensor) -> Tensor:
        """From objects `[slots, 4]` to a panel."""
        device = next(self.parameters()).device
        panel = torch.ones(SIDE, SIDE, device=device)
        for part, span in spans(configuration):
            cells = (objects[span, 0] != semantics.EMPTY).nonzero()[:, 0]
            kinds, inverse = objects[span][cells].unique(dim=0, return_inverse=True)
            crops = self.vae(part).draw(semantics.to_code(kinds).to(device))
            for cell, kind in zip(cells.tolist(), inverse.tolist(), strict=True):
                part.paste(panel, cell, crops[kind])
        if configuration in DIVIDERS:
            panel[DIVIDERS[configuration]] = 0
        return panel

    def _read(self, part: Part, panels: Tensor) -> Tensor:
        vae = self.vae(part)
        crops = part.cut(panels, vae.side).flatten(0, 1)
        # Most cells are empty, or repeat another of their puzzle.
        kinds, inverse = hash_images(crops.contiguous().view(torch.uint8)).unique(
            return_inverse=True
        )
        places = torch.arange(len(crops), device=crops.device)
        examples = torch.empty_like(kinds).scatter_(0, inverse, places)
        code = vae.read(crops.index_select(0, examples))[inverse]
        return semantics.from_code(code, len(part.corners) > 1).unflatten(0, (len(panels), -1))


def _vae(settings: SvaeSettings, part: Part) -> SemanticVae:
    # An outer shape is always white. Its type would be read from the exact greys of its edges,
    # which depend on the version of OpenCV that drew it.
    own = replace(settings, greys=0) if part.hollow else settings
    return SemanticVae(own, part.crop_side(settings.enlarge))

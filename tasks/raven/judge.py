"""The symbolic judge of a drawn answer. It has no weights, so no network can flatter it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rpmbench.data import Batch, resize

from ..sprites import SIDE
from .checker import completes
from .configurations import CONFIGURATIONS
from .recognition import recognise


@dataclass(frozen=True)
class RavenJudge:
    """Reads the context too from its pixels, so that it needs no xml for official files."""

    configurations: Sequence[str]

    def __call__(self, batch: Batch, candidates: Tensor) -> Tensor:
        verdicts = torch.zeros(candidates.shape[:2], dtype=torch.bool)
        for index in batch.configuration.unique().tolist():
            rows = (batch.configuration == index).nonzero()[:, 0]
            configuration = CONFIGURATIONS[self.configurations[index]]
            panels = torch.cat([batch.panels[rows, :8], candidates[rows]], dim=1)
            if panels.shape[-1] == SIDE:  # judged at the usual size, to no finer a standard
                panels = resize((panels * 255).round().byte(), SIDE // 2) / 255
            entities, clear = recognise(configuration, panels.flatten(0, 1))
            entities = entities.reshape(*panels.shape[:2], -1, 4)
            rules = batch.rules[rows].cpu().numpy()
            for puzzle, option in np.argwhere(clear.reshape(len(rows), -1)[:, 8:]):
                matrix = entities[puzzle, [*range(8), 8 + option]]
                verdicts[int(rows[puzzle]), option] = completes(
                    configuration, matrix, rules[puzzle]
                )
        return verdicts.to(candidates.device)

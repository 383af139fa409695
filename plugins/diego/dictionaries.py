"""Three forms of DIEGO's dictionary of rule classes. A class is one value for every factor.

Each turns patterns `[..., D]` and labels `[..., factors]` into the cross-entropy of the true
class, and whether the best match was that class, both `[...]`.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

TEMPERATURE, LEAST_TEMPERATURE = 0.1, 0.01


def _classify(logits: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
    loss = -logits.log_softmax(-1).gather(-1, classes[..., None])[..., 0]
    return loss, logits.argmax(-1) == classes


class FreeDictionary(nn.Module):
    """The paper's: a free vector for each class, matched by cosine (Eq. 43)."""

    strides: Tensor

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.randn(self._count(sizes), width) / math.sqrt(width))
        self.log_temperature = nn.Parameter(torch.tensor(math.log(TEMPERATURE)))
        strides = [math.prod(sizes[index + 1 :]) for index in range(len(sizes))]
        self.register_buffer("strides", torch.tensor(strides), persistent=False)

    @staticmethod
    def _count(sizes: Sequence[int]) -> int:
        return math.prod(sizes)

    def entries(self) -> Tensor:
        return self.vectors

    def forward(self, patterns: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        cosines = F.normalize(patterns, dim=-1) @ F.normalize(self.entries(), dim=-1).T
        temperature = self.log_temperature.exp().clamp(min=LEAST_TEMPERATURE)
        return _classify(cosines / temperature, (labels * self.strides).sum(-1))


class SummedDictionary(FreeDictionary):
    """Each class is the sum of a vector for each factor's value, which helps the rare ones."""

    members: Tensor

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__(sizes, width)
        values = torch.unravel_index(torch.arange(math.prod(sizes)), sizes)
        members = torch.cat(list(map(F.one_hot, values, sizes, strict=True)), dim=1)
        self.register_buffer("members", members.float(), persistent=False)

    @staticmethod
    def _count(sizes: Sequence[int]) -> int:
        return sum(sizes)

    def entries(self) -> Tensor:
        return self.members @ self.vectors


class FactoredDictionary(nn.Module):
    """Summed, but matched by dot product. The softmax then splits into one for each factor."""

    def __init__(self, sizes: Sequence[int], width: int) -> None:
        super().__init__()
        self.sizes = list(sizes)
        self.vectors = nn.Linear(width, sum(sizes))

    def forward(self, patterns: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.vectors(patterns).split(self.sizes, dim=-1)
        losses, hits = zip(*map(_classify, logits, labels.unbind(-1), strict=True), strict=True)
        return torch.stack(losses).sum(0), torch.stack(hits).all(0)


DICTIONARIES = {"free": FreeDictionary, "summed": SummedDictionary, "factored": FactoredDictionary}

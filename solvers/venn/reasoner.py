"""One small network that judges every field, in rows and in columns, by its Venn diagrams."""

import torch
from torch import Tensor, nn

from rpmbench.nn import constant

from .fields import Fields
from .layers import mlp
from .settings import VennSettings

# From the sizes of a, b, c, ab, ac, bc and abc to those of the seven parts of their diagram.
PARTS = (
    (1, 0, 0, -1, -1, 0, 1),
    (0, 1, 0, -1, 0, -1, 1),
    (0, 0, 1, 0, -1, -1, 1),
    (0, 0, 0, 1, 0, 0, -1),
    (0, 0, 0, 0, 1, 0, -1),
    (0, 0, 0, 0, 0, 1, -1),
    (0, 0, 0, 0, 0, 0, 1),
)
# Sums of a line's three amounts. The first two are its steps.
SUMS = ((-1, 1, 0), (0, -1, 1), (-1, 0, 1), (1, 1, -1), (1, -1, -1), (1, 1, 1), (1, -2, 1))


def venn(a: Tensor, b: Tensor, c: Tensor, counts: Tensor) -> Tensor:
    """The sizes of the parts of three soft sets' diagram, `[..., 7]`."""
    a, counted = a * counts, b * counts
    both = a * b
    overlaps = [one.sum(-1) for one in (a, counted, c * counts, both, a * c, counted * c, both * c)]
    sizes = torch.stack(torch.broadcast_tensors(*overlaps), dim=-1)
    return (sizes @ constant(PARTS, a.device).T.float()).relu()


def nearness(gaps: Tensor) -> Tensor:
    """To zero, on a coarse scale and a fine one."""
    return 2 / (1 + torch.cat([gaps, 6 * gaps], dim=-1).abs())


def lines(options: int, columns: bool) -> tuple[tuple[tuple[int, ...], ...], ...]:
    """For each direction: the panels of its two whole lines, and of the third with each option."""
    ninths = range(8, 8 + options)
    rows = ((0, 1, 2), (3, 4, 5), *((6, 7, ninth) for ninth in ninths))
    down = ((0, 3, 6), (1, 4, 7), *((2, 5, ninth) for ninth in ninths))
    return (rows, down) if columns else (rows,)


class Reasoner(nn.Module):
    def __init__(self, settings: VennSettings, fields: int, columns: bool) -> None:
        super().__init__()
        self.columns, self.amounts = columns, settings.amounts
        hidden, width, near = settings.hidden, (settings.hidden + 1) // 2, 2 * len(SUMS)
        self.line = mlp(len(PARTS) + 2 + near, hidden, width)
        self.given = nn.Linear(2 * width + near, hidden)
        self.third = nn.Linear(2 * width + len(PARTS) + near, hidden)
        self.judge = nn.Sequential(nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU())
        self.vote = nn.Linear(hidden, 1, bias=False)
        self.names = None if settings.shared else nn.Parameter(torch.randn(fields, 1, 1, hidden))

    def forward(self, fields: Fields) -> tuple[Tensor, Tensor]:
        """Votes `[B, fields, directions, K]`, and the hidden vectors that they come from."""
        options, device = fields.sets.shape[2] - 8, fields.sets.device
        panels, split = constant(lines(options, self.columns), device), [1, 1, options]
        counts = fields.counts[:, :, None, None]
        a, b, c = (
            fields.sets.index_select(2, place.flatten()).unflatten(2, place.shape)
            for place in panels.unbind(-1)
        )
        within = 2 * venn(a, b, c, counts).log1p()
        unions = (1 - (1 - a) * (1 - b) * (1 - c)).split(split, 3)
        between = 2 * venn(unions[0], unions[1], unions[2], counts).log1p()
        sums = self.amounts * fields.amounts[:, :, panels] @ constant(SUMS, device).T.float()

        described = self.line(torch.cat([within, sums[..., :2].tanh(), nearness(sums)], dim=-1))
        (first, second, third), (s1, s2, s3) = described.split(split, 3), sums.split(split, 3)
        given = [first + second, (first - second).abs(), nearness(s1 - s2)]
        tried = [third, (third - (first + second) / 2).abs(), between, nearness(s3 - (s1 + s2) / 2)]
        hidden = self.given(torch.cat(given, dim=-1)) + self.third(torch.cat(tried, dim=-1))
        hidden = self.judge(hidden if self.names is None else hidden + self.names)
        return self.vote(hidden)[..., 0], hidden

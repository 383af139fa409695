"""CoPINet (Zhang et al., 2019). A token is the outputs of its two stems, side by side."""

import torch
from torch import Tensor, nn

from rpmbench.nn import Reading

from .blocks import (
    COLUMNS,
    ROWS,
    BasicBlock,
    GridEncoder,
    Network,
    as_maps,
    as_tokens,
    conv,
    lines,
    mlp,
    normed,
)
from .settings import CoPINetSettings

ATTRIBUTES, RULES = 10, 6


class Lines(nn.Module):
    """For each axis, a unit on the sum of each line's tokens: `[B, 2 + K, N, C]`, added up."""

    def __init__(self, settings: CoPINetSettings) -> None:
        super().__init__()
        width, epsilon = settings.width, settings.line_epsilon
        self.units = nn.ModuleList(normed(conv(width, width), epsilon=epsilon) for _ in range(2))

    def forward(self, context: Tensor, options: Tensor) -> Tensor:
        sums = (
            a + b + c for a, b, c in (lines(context, options, axis) for axis in (ROWS, COLUMNS))
        )
        rows, columns = (unit(as_maps(total)) for unit, total in zip(self.units, sums, strict=True))
        return as_tokens(rows + columns, len(context))


class Contrast(nn.Module):
    """Takes from every option what the eight real ones have in common, and then halves it."""

    def __init__(self, rule_width: int, width: int) -> None:
        super().__init__()
        self.rule = mlp(rule_width, rule_width, rule_width)
        self.common = normed(conv(width + rule_width, width), relu=False)
        self.block = BasicBlock(width, 2 * width, stride=2)

    def forward(self, options: Tensor, rule: Tensor) -> Tensor:
        total = options[:, :8].sum(1)
        given = self.rule(rule)[:, None].expand(-1, total.shape[1], -1)
        common = as_tokens(self.common(as_maps(torch.cat([total, given], dim=-1))), len(options))
        return as_tokens(self.block(as_maps(options - common)), len(options))


class CoPINet(Network):
    binary = True

    def __init__(self, settings: CoPINetSettings) -> None:
        super().__init__()
        width = settings.width
        self.encoder = GridEncoder(normed(conv(1, 2 * width, 7, 2)), nn.MaxPool2d(3, 2, 1))
        self.inference, self.perception = Lines(settings), Lines(settings)
        self.guess = nn.Linear(width, ATTRIBUTES * RULES)
        self.embed = nn.Linear(RULES, width, bias=False)
        self.contrasts = nn.ModuleList([Contrast(width, width), Contrast(width, 2 * width)])
        self.hidden = nn.Sequential(nn.Linear(4 * width, 4 * width), nn.ReLU())
        self.score = nn.Linear(4 * width, 1)
        self.assemble(settings.pixels, kaiming=True)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        (inferred, context), options = context.chunk(2, dim=-1), options.chunk(2, dim=-1)[1]
        evidence = self.inference(inferred, options[:, :0]).sum(1).mean(1)
        chances = self.guess(evidence).unflatten(1, (ATTRIBUTES, RULES)).softmax(-1)
        rule = self.embed(chances).sum(1)

        seen = self.perception(context, options)
        maps = seen[:, :2].sum(1, keepdim=True) + seen[:, 2:]
        for contrast in self.contrasts:
            maps = contrast(maps, rule)
        return self.reading(self.hidden(maps.mean(2).flatten(0, 1)), len(context))

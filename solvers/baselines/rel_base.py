"""Rel-Base (Spratley, Ehinger and Miller, 2020): a completion is a signal of nine channels."""

from torch import Tensor, nn

from rpmbench import UserError
from rpmbench.nn import Reading

from .blocks import AdaptivePool, GridEncoder, Network, completions, conv
from .settings import RelBaseSettings

POOLED = 16  # the length of the signal at the end


class Block(nn.Module):
    """Two units beside a shortcut: with stride 2 on a panel, and stride 1 on a signal."""

    def __init__(self, settings: RelBaseSettings, *widths: int, signal: bool) -> None:
        super().__init__()
        inputs, hidden, outputs = widths
        self.branch = nn.Sequential(
            *_unit(settings, inputs, hidden, signal), *_unit(settings, hidden, outputs, signal)
        )
        pools = [] if signal else [nn.MaxPool2d(3, 2, 1), nn.MaxPool2d(3, 2, 1)]
        self.shortcut = nn.Sequential(*pools, conv(inputs, outputs, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.branch(x) + self.shortcut(x)


class DropPositions(nn.Dropout2d):
    """Drops all the channels of a signal `[P, C, 1, length]` at once."""

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(input.new_ones(len(input), input.shape[3], 1, 1)).transpose(
            1, 3
        )


def _unit(settings: RelBaseSettings, inputs: int, outputs: int, signal: bool) -> list[nn.Module]:
    kernel = settings.kernel
    if signal:  # as an image of one row, for which the kernels are much quicker
        layer = nn.Conv2d(inputs, outputs, (1, kernel), padding=(0, kernel // 2))
    else:
        layer = conv(inputs, outputs, kernel, stride=2, bias=True)
    dropout = [(DropPositions if signal else nn.Dropout2d)(settings.dropout)]
    return [
        layer,
        nn.ELU(inplace=True),
        nn.BatchNorm2d(outputs),
        *(dropout if settings.dropout else []),
    ]


class RelBase(Network):
    def __init__(self, settings: RelBaseSettings) -> None:
        super().__init__()
        if settings.kernel % 2 == 0:
            raise UserError(f"solver.kernel must be odd, not {settings.kernel}.")
        (inner, width), (narrow, wide) = settings.channels, settings.sequence
        self.encoder = GridEncoder(
            Block(settings, 1, inner, inner, signal=False),
            Block(settings, inner, inner, width, signal=False),
            black=1,
            white=0,
        )
        self.sequence = nn.Sequential(
            Block(settings, 9, narrow, wide, signal=True),
            nn.MaxPool2d((1, 6), (1, 4), (0, 1)),
            Block(settings, wide, wide, narrow, signal=True),
            AdaptivePool(POOLED),
            nn.Flatten(),
            *(
                nn.Linear(narrow * POOLED, settings.hidden),
                nn.ELU(),
                nn.BatchNorm1d(settings.hidden),
            ),
            nn.Dropout(settings.score_dropout),
        )
        self.score = nn.Linear(settings.hidden, 1)
        self.assemble(settings.pixels)

    def reason(self, context: Tensor, options: Tensor) -> Reading:
        signals = completions(context.mT.flatten(2), options.mT.flatten(2))  # [B K, 9, length]
        stored_last = signals.mT.contiguous()[:, None].permute(0, 3, 1, 2)
        return self.reading(self.sequence(stored_last), len(context))

"""The reasoner's modules at their smallest, with the same shapes as the published ones."""

from torch import Tensor, nn

from rpmbench.nn import gather, without_autocast

from .settings import DioSettings
from .subsets import Subsets


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Lines(nn.Sequential):
    def __init__(self, settings: DioSettings) -> None:
        super().__init__(*mlp(3 * settings.width, settings.hidden, settings.pattern_width))


class Patterns(nn.Module):
    """One layer of attention from L learned vectors, with a head for each channel.

    The vectors are constants, so their attention logits are linear in a line, and a softmax
    over any subset is a ratio of two sums of terms that are computed once for each line.
    """

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        self.slots, width = settings.slots, settings.pattern_width
        self.logits = nn.Linear(width, self.slots * width, bias=False)
        self.values = nn.Linear(width, self.slots * width)
        self.mlp = mlp(width, settings.hidden // 2, width)

    def forward(self, lines: Tensor, subsets: Subsets) -> Tensor:
        weights = self.logits(lines).clamp(-20, 20).exp()
        mixed = subsets.membership @ (weights * self.values(lines)) / (subsets.membership @ weights)
        patterns = mixed.unflatten(-1, (self.slots, -1))
        return patterns + self.mlp(patterns)


class Consistency(nn.Module):
    """Scores each pattern's distance from the mean of its circle, and that mean."""

    def __init__(self, settings: DioSettings) -> None:
        super().__init__()
        self.spread = mlp(settings.pattern_width, settings.hidden // 2, 1)
        self.centre = nn.Linear(settings.pattern_width, 1, bias=False)

    @without_autocast()  # at first the options' scores differ by less than bf16 can tell
    def forward(self, patterns: Tensor, subsets: Subsets) -> Tensor:
        patterns = gather(patterns.float(), subsets.circles)
        centre = patterns.mean(-2, keepdim=True)
        scores = self.spread((patterns - centre).abs()) + self.centre(centre)
        return scores.mean((-2, -1))

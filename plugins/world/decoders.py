"""From tokens `[P, N, d]` back to panels `[P, H, W]`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import ceil, isqrt

import torch
import torch.nn.functional as F
from einops.layers.torch import Rearrange
from torch import Tensor, nn

from rpmbench import Phase, UserError
from rpmbench.nn import TokenShape, Transformer

from .sampling import choose
from .settings import WorldSettings


def _tiling(grid: int, patch: int) -> nn.Module:
    return Rearrange("... (row column) (h w) -> ... (row h) (column w)", row=grid, h=patch)


class Decoder(nn.Module, ABC):
    @abstractmethod
    def forward(self, tokens: Tensor, rng: torch.Generator | None = None) -> Tensor:
        """A picture for each set of tokens. Without `rng`, the likeliest."""

    def errors(self, tokens: Tensor, panels: Tensor, phase: Phase) -> tuple[Tensor, Tensor | None]:
        """Each pixel's squared error, and any further loss of the decoder's own."""
        return (self(tokens) - panels).square(), None


class TransformerDecoder(Decoder):
    """The published encoder's mirror image: each token draws its own patch."""

    HEADS = 4

    def __init__(self, settings: WorldSettings, shape: TokenShape) -> None:
        super().__init__()
        grid, width, self.pixels = isqrt(shape.tokens), settings.decoder_width, shape.pixels
        if grid**2 != shape.tokens or width % self.HEADS:
            raise UserError(
                f"world.decoder=transformer needs a square grid of tokens (not {shape.tokens}) "
                f"and a world.decoder_width that {self.HEADS} divides. Try world.decoder=variants."
            )
        patch = ceil(shape.pixels / grid)
        self.embed = nn.Linear(shape.width, width)
        self.positions = nn.Parameter(torch.randn(shape.tokens, width))
        self.transformer = Transformer(width, self.HEADS, depth=3)
        self.paint = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, patch**2), _tiling(grid, patch)
        )

    def forward(self, tokens: Tensor, rng: torch.Generator | None = None) -> Tensor:
        logits = self.paint(self.transformer(self.embed(tokens) + self.positions))
        return logits[:, : self.pixels, : self.pixels].float().sigmoid()


class VariantDecoder(Decoder):
    """Has several pictures for the same tokens, of which only the nearest to a panel learns.

    A single picture would be the mean over all that the tokens leave open, such as a shape's
    angle, and so a blur. Here each variant settles on one look, and a draw picks among them.
    """

    PATCH = 16
    MOST_INPUTS = 1024  # larger sets of tokens are projected down to this

    def __init__(self, settings: WorldSettings, shape: TokenShape) -> None:
        super().__init__()
        grid, width = ceil(shape.pixels / self.PATCH), settings.decoder_width
        narrow = min(shape.width, ceil(self.MOST_INPUTS / shape.tokens))
        self.pixels, self.count = shape.pixels, settings.variants
        self.read = nn.Sequential(
            nn.Identity() if narrow == shape.width else nn.Linear(shape.width, narrow),
            nn.Flatten(),
            *self._layer(shape.tokens * narrow, width),
        )
        self.variants = nn.Parameter(torch.randn(settings.variants * width) / 2)  # flat: no decay
        self.odds = nn.Sequential(
            nn.Linear(width, width // 2), nn.ReLU(), nn.Linear(width // 2, settings.variants)
        )
        self.paint = nn.Sequential(
            *self._layer(width, width),
            *self._layer(width, width // 2),
            *(nn.Linear(width // 2, grid**2 * (width // 4)), nn.ReLU()),
            nn.Unflatten(-1, (grid**2, -1)),
            *(nn.Linear(width // 4, width), nn.ReLU(), nn.Linear(width, self.PATCH**2)),
            _tiling(grid, self.PATCH),
        )

    @staticmethod
    def _layer(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU()]

    def forward(self, tokens: Tensor, rng: torch.Generator | None = None) -> Tensor:
        gist = self.read(tokens)
        return 1 - self._ink(gist + self._offsets[choose(self.odds(gist), 1, rng)]).clamp(0, 1)

    def errors(self, tokens: Tensor, panels: Tensor, phase: Phase) -> tuple[Tensor, Tensor | None]:
        gist, wanted, odds_loss = self.read(tokens), 1 - panels, None
        # Variants that began with the tokens would take over a shape's type and size from them.
        if phase == "refine":
            with torch.no_grad():
                tries = self._ink(gist[:, None] + self._offsets).clamp_(0, 1)
                misses = tries.sub_(wanted[:, None].to(tries.dtype)).square_().sum((2, 3))
            nearest = misses.argmin(1)
            odds_loss = F.cross_entropy(self.odds(gist.detach()).float(), nearest)
            gist = gist + self._offsets[nearest]
        ink = self._ink(gist).float()
        # To overshoot white or black is no error. A sigmoid would stall on the background.
        return (ink - wanted).square() * (ink.clamp(0, 1) != wanted), odds_loss

    @property
    def _offsets(self) -> Tensor:
        return self.variants.view(self.count, -1)

    def _ink(self, plan: Tensor) -> Tensor:
        return self.paint(plan)[..., : self.pixels, : self.pixels]


DECODERS: dict[str, Callable[[WorldSettings, TokenShape], Decoder]] = {
    "transformer": TransformerDecoder,
    "variants": VariantDecoder,
}

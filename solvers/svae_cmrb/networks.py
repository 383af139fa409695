"""The two kinds of network: the configuration classifier, and a semantic VAE."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rpmbench.nn import Terms, grey_histogram

from . import semantics
from .settings import SvaeSettings

LATENT = 30
CAPACITY, CAPACITY_STEPS = 25, 10_000  # the KL term's target rises to this, over so many steps
REGULARISER = 10 * 0.00025


def _norm(settings: SvaeSettings, channels: int) -> nn.Module:
    return nn.BatchNorm2d(channels) if settings.norm == "batch" else nn.Identity()


def _ink(panels: Tensor) -> Tensor:
    """`[P, H, W]` to one channel, stored last, in which the background is 0."""
    return (1 - panels)[..., None].permute(0, 3, 1, 2)


class Classifier(nn.Module):
    """Panels `[P, 160, 160]` to a logit for each configuration."""

    def __init__(self, settings: SvaeSettings, configurations: int) -> None:
        super().__init__()
        self.pixels, channels = settings.classifier_pixels, settings.classifier_channels
        self.layers = nn.Sequential()
        for pair in pairwise((1, *channels)):
            self.layers.extend([nn.Conv2d(*pair, 5, padding=2), nn.BatchNorm2d(pair[1])])
            self.layers.extend([nn.ReLU(), nn.MaxPool2d(2)])
        features = channels[-1] * (self.pixels // 16) ** 2
        self.layers.extend([nn.Flatten(), nn.Linear(features, configurations)])

    def forward(self, panels: Tensor) -> Tensor:
        return self.layers(F.adaptive_avg_pool2d(_ink(panels), self.pixels))


class SemanticVae(nn.Module):
    """Crop, to mean, to the semantic code s, to latent z, to crop. Nothing is sampled."""

    def __init__(self, settings: SvaeSettings, side: int) -> None:
        super().__init__()
        self.side, channels, hidden = side, settings.channels, settings.hidden
        smallest = (channels[-1], side // 16, side // 16)
        features = channels[-1] * (side // 16) ** 2

        self.encoder = nn.Sequential()
        for pair in pairwise((1, *channels)):
            self.encoder.extend(
                [nn.Conv2d(*pair, 3, 2, 1), _norm(settings, pair[1]), nn.LeakyReLU()]
            )
        self.encoder.append(nn.Flatten())
        self.bins = settings.greys
        self.greys = (
            nn.Sequential(nn.Linear(self.bins, hidden), nn.LeakyReLU()) if self.bins else None
        )
        read = features + (hidden if self.bins else 0)
        self.mean, self.log_variance = nn.Linear(read, LATENT), nn.Linear(read, LATENT)
        self.to_code = nn.Sequential(nn.Linear(LATENT, hidden), nn.Linear(hidden, semantics.WIDTH))
        self.to_latent = nn.Sequential(
            nn.Linear(semantics.WIDTH, hidden), nn.Linear(hidden, LATENT)
        )
        self.decoder = nn.Sequential(nn.Linear(LATENT, features), nn.Unflatten(1, smallest))
        for pair in pairwise((*reversed(channels), channels[0])):
            doubling = nn.ConvTranspose2d(*pair, 3, 2, 1, output_padding=1)
            self.decoder.extend([doubling, _norm(settings, pair[1]), nn.LeakyReLU()])
        self.decoder.extend([nn.Conv2d(channels[0], 1, 3, padding=1), nn.Tanh()])
        self.to(memory_format=torch.channels_last)

    def read(self, crops: Tensor) -> Tensor:
        """`[P, side, side]` to s."""
        return self.to_code(self.mean(self._features(crops)))

    def draw(self, code: Tensor) -> Tensor:
        """From s to `[P, side, side]`."""
        return 1 - self.decoder(self.to_latent(code))[:, 0]

    def _features(self, crops: Tensor) -> Tensor:
        features = self.encoder(_ink(crops))
        if self.greys is None:
            return features
        return torch.cat(
            [features, self.greys(grey_histogram(crops.clamp(0, 1), self.bins))], dim=1
        )

    def losses(self, crops: Tensor, objects: Tensor, decoded: int, step: Tensor) -> Terms:
        """`crops` come in random order, and the first `decoded` of them are drawn again."""
        features = self._features(crops)
        mean, log_variance = self.mean(features).float(), self.log_variance(features).float()
        code = self.to_code(mean).float()
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(1).mean() / 2
        capacity = CAPACITY * (step / CAPACITY_STEPS).clamp(max=1)
        return {
            "image": F.mse_loss(self.draw(code[:decoded]).float(), crops[:decoded]),
            "latent": F.mse_loss(self.to_latent(code).float(), mean),
            "semantic": F.smooth_l1_loss(code, semantics.to_code(objects), reduction="sum"),
            "regulariser": REGULARISER * (divergence - capacity).abs(),
        }

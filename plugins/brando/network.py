"""Brando's network. Each token position of each invented option is a sequence of its own."""

import torch
from torch import Tensor, nn

from rpmbench.nn import Attend

from .memory import Memory
from .settings import BrandoSettings

LOG_VARIANCES = (-10, 2)


def _mlp(width: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs)]


class Layer(nn.Module):
    """On `[..., 9, width]`: the eight context tokens, and then the prompt."""

    def __init__(self, settings: BrandoSettings) -> None:
        super().__init__()
        width, heads = settings.width, settings.heads
        self.norm = nn.LayerNorm(width)
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.attend = Attend(heads)
        self.memory = Memory(heads, width // heads, settings.decay) if settings.memory else None
        self.gate = nn.Parameter(torch.zeros(()), requires_grad=settings.memory)
        self.mlp = nn.Sequential(nn.LayerNorm(width), *_mlp(width, width))
        self.resample = nn.Sequential(*_mlp(width, 2 * width))

    def forward(self, x: Tensor, keep: int) -> Tensor:
        """Gives the last `keep` tokens."""
        normed = self.norm(x)
        query, key, value = self.query(normed[..., -keep:, :]), self.key(normed), self.value(normed)
        attended = self.attend(query, key, value)
        if self.memory is not None:
            others, prompt = attended.split([keep - 1, 1], dim=-2)
            recalled = self.memory.read(query[..., -1:, :]).to(prompt.dtype)
            attended = torch.cat([others, prompt + self.gate.sigmoid() * (recalled - prompt)], -2)
            if self.training:
                self.memory.write(key, value)
        x = x[..., -keep:, :].to(attended.dtype) + attended
        others, prompt = (x + self.mlp(x)).split([keep - 1, 1], dim=-2)
        mean, log_variance = self.resample(prompt).chunk(2, dim=-1)  # Eq. 30
        deviation = (log_variance.clamp(*LOG_VARIANCES) / 2).exp()
        return torch.cat([others, mean + deviation * torch.randn_like(mean)], dim=-2)  # Eq. 31


class Inventor(nn.Module):
    """From a context `[B, 8, N, d]` to options `[B, K, N, d]`."""

    def __init__(self, settings: BrandoSettings, token_width: int) -> None:
        super().__init__()
        self.options, width = settings.options, settings.width
        self.enter = nn.Identity() if width == token_width else nn.Linear(token_width, width)
        self.leave = nn.Identity() if width == token_width else nn.Linear(width, token_width)
        self.mean = nn.Parameter(torch.zeros(width))
        self.deviation = nn.Parameter(torch.ones(width))
        self.positions = nn.Parameter(torch.randn(9, width))
        self.layers = nn.ModuleList(Layer(settings) for _ in range(settings.depth))

    def forward(self, context: Tensor) -> Tensor:
        context = self.enter(context).transpose(1, 2)[:, None].expand(-1, self.options, -1, -1, -1)
        prompt = self.mean + self.deviation * torch.randn_like(context[..., :1, :])
        x = torch.cat([context, prompt], dim=-2) + self.positions  # [B, K, N, 9, width]
        for layer in self.layers:
            x = layer(x, keep=1 if layer is self.layers[-1] else 9)
        return self.leave(x[..., 0, :])

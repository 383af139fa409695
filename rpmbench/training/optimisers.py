"""The optimisers that a recipe can name. Their rate is a tensor, which the stage updates."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..api.plugin import Recipe

NARROWEST = 8  # a matrix with fewer rows or columns has nothing to orthogonalise


def optimisers(
    weights: Sequence[nn.Parameter], recipe: Recipe, lr: Tensor, capturable: bool
) -> list[torch.optim.Optimizer]:
    """Between them they update every weight. Biases and norms never decay."""

    def for_muon(weight: Tensor) -> bool:
        return recipe.optimiser == "muon" and min(weight.flatten(1).shape) >= NARROWEST

    matrices = [weight for weight in weights if weight.ndim > 1]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in matrices if not for_muon(weight)]},
        {"params": [weight for weight in weights if weight.ndim <= 1], "weight_decay": 0},
    ]
    adam = torch.optim.Adam(
        groups,
        lr,
        recipe.betas,
        weight_decay=recipe.weight_decay,
        decoupled_weight_decay=recipe.optimiser != "adam",
        fused=True,
        capturable=capturable,
    )
    wide = list(filter(for_muon, matrices))
    return [adam, Muon(wide, lr, recipe.weight_decay)] if wide else [adam]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, roughly orthogonalised (Jordan et al., 2024), at AdamW's scale.

    torch's own takes no convolutions, and computes in bf16, which many CPUs only emulate.
    """

    MOMENTUM = 0.95
    ITERATIONS = 3
    QUINTIC = (3.4445, -4.775, 2.0315)

    def __init__(self, weights: Sequence[nn.Parameter], lr: Tensor, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            kept = 1 - group["lr"] * group["weight_decay"]
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                if weight not in self.state:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - self.MOMENTUM)
                update = self._orthogonalise(weight.grad.lerp(momentum, self.MOMENTUM).flatten(1))
                scale = -0.2 * max(update.shape) ** 0.5
                weight.mul_(kept).addcmul_(update.reshape(weight.shape), group["lr"], value=scale)

    def _orthogonalise(self, matrix: Tensor) -> Tensor:
        """Newton-Schulz: each iteration moves every singular value towards 1."""
        if len(matrix) > matrix.shape[1]:
            return self._orthogonalise(matrix.T).T
        a, b, c = self.QUINTIC
        x = matrix / (matrix.norm() + 1e-7)
        for _ in range(self.ITERATIONS):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
        return x

"""The usual kind of stage: gradient descent on the sum of the loss terms."""

import torch
from torch import Tensor

from ..data import Batch
from ..interfaces import Phase, Recipe
from ..nn import Terms
from .checkpoints import State
from .graphs import Replay, can_replay
from .learner import Learner
from .optimisers import optimisers

FINAL_RATE = 0.02  # where an exponential schedule ends, as a share of its start


def descent_stages(learner: Learner, recipe: Recipe) -> list["Descent"]:
    """A `base` stage, and then a `refine` stage if any part has that phase."""
    if not learner.refines:
        return [Descent(learner, recipe, "base", recipe.steps, recipe.lr)]
    base = round(recipe.steps * recipe.refine_from)
    return [
        Descent(learner, recipe, "base", base, recipe.lr),
        Descent(learner, recipe, "refine", recipe.steps - base, recipe.refine_lr),
    ]


def schedule(recipe: Recipe, index: int, steps: int) -> float:
    """The share of the learning rate to use at step `index` of `steps`."""
    decay = {
        "trapezoid": min(1.0, 2 * (1 - index / steps)),
        "exponential": FINAL_RATE ** (index / steps),
        "constant": 1.0,
    }
    return float(min(1.0, (index + 1) / max(1, recipe.warmup)) * decay[recipe.schedule])


class Descent:
    def __init__(self, learner: Learner, recipe: Recipe, phase: Phase, steps: int, lr: float):
        self.name = phase
        self.steps = steps
        self._learner = learner
        self._recipe = recipe
        self._peak = lr
        self._weights = [weight for weight in learner.parameters() if weight.requires_grad]
        device = self._weights[0].device
        self._lr = torch.tensor(lr, device=device)  # a tensor, so that a replay follows it
        replayed = learner.static and can_replay(device)
        self._optimisers = optimisers(self._weights, recipe, self._lr, capturable=replayed)
        self._update = Replay(self._descend) if replayed else self._descend

    def step(self, batch: Batch, index: int) -> Terms:
        self._lr.fill_(self._peak * schedule(self._recipe, index, self.steps))
        return self._update(batch)

    def state_dict(self) -> State:
        return {"optimisers": [optimiser.state_dict()["state"] for optimiser in self._optimisers]}

    def load_state_dict(self, state: State) -> None:
        for optimiser, own in zip(self._optimisers, state["optimisers"], strict=True):
            groups = optimiser.param_groups  # these share the rate's tensor, and suit this device
            optimiser.load_state_dict({**optimiser.state_dict(), "state": own})
            optimiser.param_groups = groups

    def _descend(self, batch: Batch) -> Terms:
        self._learner.zero_grad()
        totals: dict[str, Tensor] = {}
        for part in batch.split(self._recipe.micro_batch):
            share = len(part) / len(batch)
            terms = self._learner(part, self.name)
            torch.autograd.backward([term * share for term in terms.values()])
            for name, term in terms.items():
                totals[name] = totals.get(name, 0) + term.detach() * share
        if self._recipe.clip:
            torch.nn.utils.clip_grad_norm_(self._weights, self._recipe.clip)
        for optimiser in self._optimisers:
            optimiser.step()
        return totals

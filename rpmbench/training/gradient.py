"""The usual kind of stage: gradient descent on the sum of the loss terms."""

from contextlib import nullcontext
from typing import TYPE_CHECKING

import torch
from torch.nn.parallel import DistributedDataParallel

from ..api.plugin import Phase, Recipe
from ..data import Batch
from ..errors import UserError
from ..nn import Terms
from ..nn.modes import frozen_weights
from ..runtime import distributed
from .checkpoints import State
from .graphs import Replay, can_replay
from .optimisers import optimisers

if TYPE_CHECKING:
    from .trainable import ModelWithObjectives

FINAL_RATE = 0.02  # where an exponential schedule ends, as a share of its start


def total_loss(terms: Terms) -> torch.Tensor:
    return torch.stack(list(terms.values())).sum()


def schedule(recipe: Recipe, index: int, steps: int) -> float:
    """The share of the learning rate to use at step `index` of `steps`."""
    decay = {
        "trapezoid": min(1.0, 2 * (1 - index / steps)),
        "exponential": FINAL_RATE ** (index / steps),
        "constant": 1.0,
    }
    return float(min(1.0, (index + 1) / max(1, recipe.warmup)) * decay[recipe.schedule])


class GradientStage:
    """Its ranks share out a batch's micro-batches, so their number changes no gradient."""

    def __init__(
        self, trainable: ModelWithObjectives, recipe: Recipe, phase: Phase, steps: int, lr: float
    ):
        self.name: str = phase
        self.steps = steps
        self.puzzles: int | None = None
        self._phase = phase
        self._trainable = trainable
        self._recipe = recipe
        self._peak = lr
        self._weights = [weight for weight in trainable.parameters() if weight.requires_grad]
        if not self._weights:
            raise UserError("The solver has no weights to train. Score it with --steps 0.")
        _check_shares(recipe)
        device = self._weights[0].device
        self._lr = torch.tensor(lr, device=device)  # a tensor, so that a replay follows it
        replayed = trainable.static and can_replay(device) and distributed.world_size() == 1
        self._optimisers = optimisers(self._weights, recipe, self._lr, capturable=replayed)
        self.replay = Replay(self._learn, trainable, self._optimisers) if replayed else None
        self._parallel: DistributedDataParallel | None = None

    def step(self, batch: Batch, index: int) -> Terms:
        self._lr.fill_(self._peak * schedule(self._recipe, index, self.steps))
        if distributed.world_size() > 1 and self._parallel is None:
            # It wraps every weight, frozen later or not, and only one wrapper lives at a time.
            self._parallel = DistributedDataParallel(self._trainable, find_unused_parameters=True)
        frozen = self._trainable.frozen(self._phase, index, self.steps)
        variant = frozenset(map(id, frozen))
        with frozen_weights(self._trainable, frozen):
            values = self.replay(batch, variant) if self.replay else self._learn(batch)
        if index + 1 == self.steps:
            self._parallel = self.replay = None  # and their memory is free for the next stage
        return values

    def state_dict(self) -> State:
        return {"optimisers": [optimiser.state_dict()["state"] for optimiser in self._optimisers]}

    def load_state_dict(self, state: State) -> None:
        for optimiser, own in zip(self._optimisers, state["optimisers"], strict=True):
            groups = optimiser.param_groups  # these share the rate's tensor, and suit this device
            optimiser.load_state_dict({**optimiser.state_dict(), "state": own})
            optimiser.param_groups = groups

    def _learn(self, batch: Batch) -> Terms:
        self._trainable.zero_grad()
        losses: Terms = {}
        rank, ranks = distributed.rank(), distributed.world_size()
        parts = batch.split(self._recipe.micro_batch)[rank::ranks]
        for part in parts:
            share = ranks * len(part) / len(batch)
            waits = self._parallel is not None and part is not parts[-1]
            with self._parallel.no_sync() if self._parallel and waits else nullcontext():
                terms = (self._parallel or self._trainable)(part, self._phase)
                (share * total_loss(terms)).backward()
            for name, term in terms.items():
                losses[f"loss_{name}"] = losses.get(f"loss_{name}", 0) + term.detach() * share
        if self._recipe.clip:
            torch.nn.utils.clip_grad_norm_(self._weights, self._recipe.clip)
        for optimiser in self._optimisers:
            optimiser.step()
        distributed.share_buffers(self._trainable)
        return losses | self._trainable.after_step(self._phase)


def _check_shares(recipe: Recipe) -> None:
    parts, count = len(range(0, recipe.batch, recipe.micro_batch)), distributed.world_size()
    if parts < count:
        raise UserError(
            f"A batch of {recipe.batch} has {parts} micro-batches, too few for {count} processes. "
            f"Use --set train.micro_batch={max(1, recipe.batch // count)}."
        )

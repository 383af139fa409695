"""Whether a run is finished, is to be continued, or is new. `--force` makes a further attempt.

An id says what was asked for. A user's plugins may do something else under the same id, so
what is stored under it is used only if it passes the probe.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from torch import Tensor

from ..console import say
from ..errors import UserError
from ..store import Result, records
from ..store.store import Store, attempt_id
from ..training import ModelWithObjectives, State
from ..training.checkpoints import Checkpoints
from .plan import RunPlan
from .probe import Probe, misfit
from .signature import Signature, differences, repeatable

CAUSES = (
    "Something has changed that its source does not show, such as an environment variable or a "
    "file that it reads; or its state_dict() lacks something that it needs."
)


def finished_run(plan: RunPlan, store: Store) -> Result | None:
    """The newest stored attempt that passes the probe. If they all fail it, the command stops."""
    mismatches = {}
    for attempt in reversed(store.attempts(plan.id)):
        run = store.find(attempt_id(plan.id, attempt))
        if plan.experiment.is_built_in:
            return run
        weights = records.weights(store.load(run.id, "model", ["weights"]))
        probe = Probe.from_group(store.load(run.id, "probe"))
        if not (mismatch := _mismatch(plan, weights, probe, run.signature)):
            return run
        mismatches[run.id] = mismatch
    for id, mismatch in mismatches.items():
        raise _refusal(f"Run {id} is in {store.path}", plan, mismatch)
    return None


def claim(plan: RunPlan, store: Store, force: bool, held: ExitStack) -> Result | str:
    """The run if it is finished. Otherwise the id that this process now has the right to train."""
    done, begun = store.attempts(plan.id), store.attempts(plan.id, unfinished=True)
    if not force and (run := finished_run(plan, store)):
        say(f"Run {run.id} is already in {store.path}.")
        return run
    store.check_writable()
    unfinished = [attempt for attempt in begun if attempt not in done]
    refusal = None
    for attempt in [*unfinished, max(done + begun, default=0) + 1]:
        if refusal and attempt not in unfinished and not force:
            raise refusal
        workspace = store.workspace(id := attempt_id(plan.id, attempt))
        with ExitStack() as lock:
            lock.enter_context(workspace.locked())
            if store.get(id):  # by the process that held the lock
                workspace.clear()
                break
            if not (mismatch := _unfinished_mismatch(plan, Checkpoints(workspace.folder))):
                held.enter_context(lock.pop_all())
                about = {**plan.definition, "changed": plan.experiment.changed}
                held.enter_context(workspace.attempt(about))
                return id
            refusal = _refusal(f"Run {id} was interrupted", plan, mismatch)
    return claim(plan, store, force, held)  # another process got there first


class ProbedCheckpoints(Checkpoints):
    """Each also holds what shows, later, whether the same solver is continuing it."""

    def __init__(self, folder: Path, plan: RunPlan, trainable: ModelWithObjectives) -> None:
        super().__init__(folder)
        self._plan, self._model = plan, trainable.model
        self.signature = repeatable(plan.signature(plan.probe_images), plan.sign(plan.probe_images))
        self.precisions: list[str] = [trainable.precision] if plan.experiment.recipe.steps else []

    def save(self, step: int, state: State) -> None:
        notes: State = {"precisions": self.precisions, "signature": self.signature}
        if not self._plan.experiment.is_built_in:
            notes["probe"] = asdict(Probe.of(self._model, self._plan.probe_images))
        super().save(step, state | notes)

    def latest(self) -> State | None:
        if state := super().latest():
            self.precisions = sorted({*self.precisions, *state["precisions"]})
        return state


def _unfinished_mismatch(plan: RunPlan, checkpoints: Checkpoints) -> str | None:
    if plan.experiment.is_built_in or not (state := checkpoints.peek()):
        return None
    return _mismatch(plan, state["weights"], Probe(**state["probe"]), state["signature"])


def _mismatch(
    plan: RunPlan, weights: Mapping[str, Tensor], probe: Probe, signature: Signature
) -> str | None:
    trainable = plan.experiment.build(plan.request.seed).to(plan.device)
    if mismatch := misfit(trainable, weights) or probe.mismatch(trainable.model, plan.device):
        return mismatch
    parts = differences(signature, plan.signature(probe.images))
    return f"its training would start with other values of the {parts[0]}" if parts else None


def _refusal(state: str, plan: RunPlan, mismatch: str) -> UserError:
    return UserError(
        f"{state}, but {plan.experiment.solver.name} no longer behaves as it did: {mismatch}. "
        f"{CAUSES} Undo that, or use `rpmbench run --force` to train again and keep both."
    )

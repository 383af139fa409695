"""Whether a job is finished, is to be continued, or is new. `--force` makes a further attempt.

An id says what was asked for. A user's plugins may do something else under the same id, so
what is stored under it is used only if it passes the probe.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import asdict

from torch import Tensor

from ..console import say
from ..errors import UserError
from ..store import records
from ..store.store import Store, attempt_id
from ..store.summaries import Result
from ..training import Checkpoints, State
from .plan import RunPlan
from .probe import Probe, misfit
from .signature import Signature, differences, repeatable

CAUSES = (
    "Something has changed that its source does not show, such as an environment variable or a "
    "file that it reads; or its state_dict() lacks something that it needs."
)


def finished_run(job: RunPlan, store: Store) -> Result | None:
    """The newest stored attempt that behaves as the job does. If none does, the command stops."""
    mismatches = {}
    for attempt in reversed(store.attempts(job.id)):
        run = store.find(attempt_id(job.id, attempt))
        if job.experiment.is_built_in:
            return run
        weights = records.weights(store.load(run.id, "model", ["weights"]))
        probe = Probe.from_group(store.load(run.id, "probe"))
        if not (mismatch := _mismatch(job, weights, probe, run.signature)):
            return run
        mismatches[run.id] = mismatch
    for id, mismatch in mismatches.items():
        raise _refusal(f"Run {id} is in {store.path}", job, mismatch)
    return None


def claim(job: RunPlan, store: Store, force: bool, held: ExitStack) -> Result | str:
    """The run if it is finished. Otherwise the id that this process now has the right to train."""
    done, begun = store.attempts(job.id), store.attempts(job.id, unfinished=True)
    if not force and (run := finished_run(job, store)):
        say(f"Run {run.id} is already in {store.path}.")
        return run
    store.check_writable()
    unfinished = [attempt for attempt in begun if attempt not in done]
    refusal = None
    for attempt in [*unfinished, max(done + begun, default=0) + 1]:
        if refusal and attempt not in unfinished and not force:
            raise refusal
        workspace = store.workspace(id := attempt_id(job.id, attempt))
        with ExitStack() as lock:
            lock.enter_context(workspace.locked())
            if store.get(id):  # by the process that held the lock
                workspace.clear()
                break
            if not (mismatch := _unfinished_mismatch(job, Checkpoints(workspace.folder))):
                held.enter_context(lock.pop_all())
                return id
            refusal = _refusal(f"Run {id} was interrupted", job, mismatch)
    return claim(job, store, force, held)  # another process got there first


class ProbedCheckpoints(Checkpoints):
    """Each also holds what shows, later, whether the same solver is continuing it."""

    def __init__(self, store: Store, id: str, job: RunPlan) -> None:
        super().__init__(store.workspace(id).folder)
        self._job = job
        self.signature = repeatable(job.signature(job.probe_images), job.sign(job.probe_images))
        self.precisions: list[str] = (
            [job.trainable.precision] if job.experiment.recipe.steps else []
        )

    def save(self, step: int, state: State) -> None:
        notes: State = {"precisions": self.precisions, "signature": self.signature}
        if not self._job.experiment.is_built_in:
            notes["probe"] = asdict(Probe.of(self._job.trainable.model, self._job.probe_images))
        super().save(step, state | notes)

    def latest(self) -> State | None:
        if state := super().latest():
            self.precisions = sorted({*self.precisions, *state["precisions"]})
        return state


def _unfinished_mismatch(job: RunPlan, checkpoints: Checkpoints) -> str | None:
    if job.experiment.is_built_in or not (state := checkpoints.peek()):
        return None
    return _mismatch(job, state["learner"], Probe(**state["probe"]), state["signature"])


def _mismatch(
    job: RunPlan, weights: Mapping[str, Tensor], probe: Probe, signature: Signature
) -> str | None:
    trainable = job.experiment.build(job.seed)
    if mismatch := misfit(trainable, weights) or probe.mismatch(
        trainable.to(job.device).model, job.device
    ):
        return mismatch
    parts = differences(signature, job.signature(probe.images))
    return f"its training would start with other values of the {parts[0]}" if parts else None


def _refusal(state: str, job: RunPlan, mismatch: str) -> UserError:
    return UserError(
        f"{state}, but {job.experiment.solver.name} no longer behaves as it did: {mismatch}. "
        f"{CAUSES} Undo that, or use `rpmbench run --force` to train again and keep both."
    )

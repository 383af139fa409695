"""Drawing the answers to a run's test puzzles, and having them judged."""

import time

import torch

from ..console import say
from ..data import Judge
from ..errors import UserError
from ..hashing import code_digest, digest
from ..runtime import devices
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import reproducible
from ..store import Generation, Groups, Result, records
from ..training.scoring import unseen, watched_batches
from .evaluation import all_trained_on
from .judging import CONTROLS, judge_answers
from .stored_run import StoredRun, scored_puzzles
from .verifier import LearnedJudge, open_verifier

DRAWS, PUZZLES = 8, 2_000  # unless others are asked for


@keeping_freed_memory()
@devices.explaining_failures()
def generate_answers(
    run: StoredRun, verifier: str | Result | None, draws: int, count: int, greedy: bool
) -> Generation:
    began, result, device = time.perf_counter(), run.result, run.device
    if (artist := run.trainable.artist()) is None:
        raise UserError(
            "This run only learned to choose. To draw answers, train with an objective that can, "
            "such as --objective world."
        )
    if run.trainable.refines and run.experiment.recipe.refine_from == 1 and not result.init:
        raise UserError("It learns to draw in its second phase, and train.refine_from=1 left none.")
    puzzles = scored_puzzles(result, run.trainable.model.pixels)
    sample = puzzles.sample(count)
    if not len(index := unseen(puzzles, sample, run.trained_on, device)):
        raise all_trained_on(len(sample), "test")

    judges: dict[str, Judge] = {}
    if symbolic := run.experiment.task.judge():
        judges["symbolic"] = symbolic
    if judging := None if verifier is None else open_verifier(verifier, run):
        judges["verifier"] = LearnedJudge.of(judging, run)
    if not judges:
        say(f"{result.task} has no symbolic judge. For an accuracy, add --verifier train.")
    draws = 1 if greedy else draws
    runs = [(stored.result.id, stored.code) for stored in (run, judging) if stored]
    asked = digest(runs, len(sample), draws, greedy, code_digest([judge_answers.__module__]))
    id = f"generate-{asked[:12]}"

    def make() -> tuple[Generation, Groups]:
        rng = None if greedy else torch.Generator().manual_seed(result.seed)
        with reproducible(device):
            batches = watched_batches("draw", puzzles, index, device)
            groups = judge_answers(artist, judges, batches, draws, rng)
        accuracies = {name: float(groups[name]["accepted"][:, 0].mean()) for name in judges}
        return Generation(
            id=id,
            run=result.id,
            task=result.task,
            data=result.data,
            n=len(index),
            left_out=len(sample) - len(index),
            draws=draws,
            greedy=greedy,
            symbolic_accuracy=accuracies.get("symbolic"),
            verifier_accuracy=accuracies.get("verifier"),
            verifier=judging.result.id if judging else None,
            distinct={name: float(groups[name]["distinct"].mean()) for name in judges},
            controls={
                name: {control: float(groups[name][control].mean()) for control in CONTROLS}
                for name in judges
            },
            **records.provenance(began, device),
        ), groups

    return run.store.get_or_make(id, Generation, make)

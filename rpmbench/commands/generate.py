"""`rpmbench generate`: draw the answers to a run's test puzzles, and have them judged."""

import time
from collections.abc import Mapping

import torch
import xarray as xr

from ..api.limits import MOST_SCORED
from ..api.plugin import PathLike
from ..console import say
from ..data import Judge
from ..engine.evaluation import all_trained_on
from ..engine.judging import CONTROLS, judge_answers
from ..engine.stored_run import StoredRun
from ..engine.verifier import LearnedJudge, train_verifier
from ..errors import UserError, check_range
from ..hashing import code_digest, digest
from ..reporting.pictures import draw_answers
from ..runtime import devices
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import seeded
from ..store import records
from ..store.store import DEFAULT, Store
from ..store.summaries import Generation, Result
from ..training import unseen, watched_batches
from .output import out_file, writing

MOST_DRAWS = 64


@keeping_freed_memory()
@devices.explaining_failures()
def generate(
    run: str | Result,
    *,
    out: PathLike | None = None,
    verifier: str | Result | None = None,
    draws: int = 8,
    count: int = 2_000,
    greedy: bool = False,
    solver: str | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT,
) -> Generation:
    """Draw `draws` answers to each of up to `count` test puzzles, from the context alone.

    `verifier` is a run that learned the rules, or "train" for a new one. `out` is a PNG to write.
    """
    began = time.perf_counter()
    check_range("--draws", draws, 1, MOST_DRAWS)
    check_range("--count", count, 1, MOST_SCORED)
    picture = None if out is None else out_file(out, ".png")
    on, results = devices.choose(device), Store(store)
    trained = StoredRun.open(results, run, on, solver)
    if (artist := trained.trainable.artist()) is None:
        raise UserError(
            "This run only learned to choose. To draw answers, train with an objective that can, "
            "such as --objective world."
        )
    recipe = trained.experiment.recipe
    if trained.trainable.refines and recipe.refine_from == 1 and not trained.result.init:
        raise UserError("It learns to draw in its second phase, and train.refine_from=1 left none.")
    dataset = trained.test_data()
    puzzles = dataset["test"]
    sample = puzzles.sample(count)
    if not len(index := unseen(puzzles, sample, trained.trained_on, on)):
        raise all_trained_on(len(sample), "test")

    judges: dict[str, Judge] = {}
    if symbolic := trained.experiment.task.judge():
        judges["symbolic"] = symbolic
    judging = None
    if verifier == "train":
        judging = train_verifier(trained, on, results)
    elif verifier is not None:
        judging = StoredRun.open(results, verifier, on)
    if judging:
        judges["verifier"] = LearnedJudge.of(judging, trained)
    if not judges:
        say(f"{trained.result.task} has no symbolic judge. For an accuracy, add --verifier train.")

    draws = 1 if greedy else draws
    runs = [(stored.result.id, stored.code) for stored in (trained, judging) if stored]
    asked = digest(runs, len(sample), draws, greedy, code_digest([judge_answers.__module__]))
    id = f"generate-{asked[:12]}"
    if generation := results.get(id, Generation):
        say(f"Generation {id} is already in {results.path}.")
    else:
        results.check_writable()
        rng = None if greedy else torch.Generator().manual_seed(trained.result.seed)
        with devices.full_precision(), seeded(on):
            groups = judge_answers(
                artist, judges, watched_batches("draw", puzzles, index, on), draws, rng
            )
        generation = Generation(
            id=id,
            run=trained.result.id,
            task=trained.result.task,
            data=dataset.source,
            n=len(index),
            left_out=len(sample) - len(index),
            draws=draws,
            greedy=greedy,
            symbolic_accuracy=_accuracy(groups, "symbolic"),
            verifier_accuracy=_accuracy(groups, "verifier"),
            verifier=judging.result.id if judging else None,
            distinct={name: float(groups[name]["distinct"].mean()) for name in judges},
            controls={
                name: {control: float(groups[name][control].mean()) for control in CONTROLS}
                for name in judges
            },
            seconds=time.perf_counter() - began,
            **records.provenance(on, "fp32"),
        )
        generation = results.publish(generation, groups)
    if picture:
        with writing(picture) as file:
            draw_answers({name: results.load(id, name) for name in results.groups(id)}).save(
                file, "png"
            )
        say(f"Wrote {picture}")
    return generation


def _accuracy(groups: Mapping[str, xr.Dataset], judge: str) -> float | None:
    return float(groups[judge]["accepted"][:, 0].mean()) if judge in groups else None

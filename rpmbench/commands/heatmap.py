"""`rpmbench heatmap`: do puzzles with the same rules get the same patterns?"""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
import xarray as xr

from ..api.plugin import PathLike, Rules
from ..console import say
from ..data import Index, Puzzles, open_splits
from ..engine.stored_run import StoredRun
from ..errors import UserError
from ..hashing import code_digest, digest
from ..runtime import devices
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import seeded
from ..store import records
from ..store.store import DEFAULT, Store
from ..store.summaries import Heatmap, Result
from ..training import batches, unseen
from .output import out_file, writing
lazy from ..reporting.plots import similarity_figure

CLASS_SIZE = 30  # as in the paper's Figure 9
CENTRING = 256  # other puzzles, whose mean pattern is taken away
SEARCHED = 50_000  # the most puzzles that are looked through for a class of that size
SEARCHED_AT_ONCE = 1_024


@keeping_freed_memory()
def heatmap(
    run: str | Result,
    *,
    out: PathLike | None = None,
    solver: str | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT,
) -> Heatmap:
    """Compare the patterns of 30 test puzzles of one rule class, and of 30 of other classes."""
    picture = None if out is None else out_file(out, ".png")
    on, results = devices.choose(device), Store(store)
    trained = StoredRun.open(results, run, on, solver)
    id = f"heatmap-{digest(trained.result.id, trained.code, code_digest([__name__]))[:12]}"
    if found := results.get(id, Heatmap):
        say(f"Heatmap {id} is already in {results.path}.")
    else:
        results.check_writable()
        found = results.publish(*_measure(id, trained, on))
    if picture:
        with writing(picture) as file:
            similarity_figure(found, results.load(id, "patterns")).savefig(
                file, format="png", dpi=120
            )
        say(f"Wrote {picture}")
    return found


@torch.no_grad()
def _measure(
    id: str, trained: StoredRun, on: torch.device
) -> tuple[Heatmap, dict[str, xr.Dataset]]:
    began, task = time.perf_counter(), trained.experiment.task
    no_patterns = f"The solver {trained.result.solver} gives no patterns to compare."
    if "patterns" not in trained.experiment.solver.features:
        raise UserError(no_patterns)
    if task.info.rules is None:
        raise UserError(f"The task {task.name} has no rule labels to sort its puzzles by.")
    network = trained.trainable.network
    dataset = trained.test_data()
    if dataset.source == "generated":  # a usual test split has too few of any one class
        endless = replace(trained.experiment.settings["task"], test="unlimited")
        dataset = open_splits(task, endless, None, network.pixels, ["test"])
    puzzles = dataset["test"]
    members, others = (
        unseen(puzzles, index[: CLASS_SIZE + CENTRING], trained.trained_on, on)
        for index in _sort_by_class(puzzles)
    )
    n = min(len(members), len(others) // 2)
    if n < 2:
        raise UserError("The test split is too small: no two of its puzzles have the same rules.")

    vectors = []
    with devices.full_precision(), seeded(on):
        for batch in batches(puzzles, np.r_[members[:n], others[: n + CENTRING]], on):
            tokens = network.encode(batch.panels)[0]
            patterns = network.reason(tokens[:, :8], tokens[:, 8:]).patterns
            if patterns is None:
                raise UserError(no_patterns)
            vectors.append(patterns[torch.arange(len(batch)), batch.answer].flatten(1))
    shown, mixed = torch.cat(vectors).tensor_split([2 * n])
    directions = F.normalize(shown - mixed.mean(0), dim=1).cpu().numpy()
    similarity = directions @ directions.T

    summary = Heatmap(
        id=id,
        run=trained.result.id,
        task=task.name,
        rules=_describe(task.info.rules, puzzles.take(members[:1], on).rules[0].tolist()),
        n=n,
        within=float(similarity[:n, :n][~np.eye(n, dtype=bool)].mean()),
        between=float(similarity[:n, n:].mean()),
        seconds=time.perf_counter() - began,
        **records.provenance(on, "fp32"),
    )
    return summary, {"patterns": xr.Dataset({"similarity": (("puzzle", "other"), similarity)})}


def _sort_by_class(puzzles: Puzzles) -> tuple[Index, Index]:
    """Puzzles of the largest class, and of others in its configuration, whose looks are alike."""
    classes: dict[tuple[int, ...], list[int]] = defaultdict(list)
    kinds: list[int] = []
    reach = min(len(puzzles), SEARCHED)
    for start in range(0, reach, SEARCHED_AT_ONCE):
        for label in puzzles.classes(
            np.arange(start, min(start + SEARCHED_AT_ONCE, reach))
        ).tolist():
            classes[tuple(label)].append(len(kinds))
            kinds.append(label[0])
        members = max(classes.values(), key=len)
        others = np.setdiff1d(np.flatnonzero(np.equal(kinds, kinds[members[0]])), members)
        if len(members) >= CLASS_SIZE and len(others) >= CLASS_SIZE + CENTRING:
            break
    return np.array(members[:CLASS_SIZE]), others


def _describe(rules: Rules, label: list[list[int]]) -> str:
    return "; ".join(
        f"{slot}: " + ", ".join(f"{factor} {value}" for factor, value in factors.items())
        for slot, factors in rules.spell(label).items()
    )

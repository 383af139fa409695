"""The heatmap: do puzzles with the same rules get the same patterns?"""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
import xarray as xr

from ..api.plugin import describe_rules
from ..data import Index, Puzzles, open_splits
from ..errors import UserError
from ..hashing import code_digest, digest
from ..runtime.allocator import keeping_freed_memory
from ..runtime.seeding import reproducible
from ..store import Groups, Heatmap, records
from ..training.scoring import batches, unseen
from .stored_run import StoredRun, scored_puzzles

CLASS_SIZE = 30  # as in the paper's Figure 9
CENTRING = 256  # other puzzles, whose mean pattern is taken away
SEARCHED = 50_000  # the most puzzles that are looked through for a class of that size
SEARCHED_AT_ONCE = 1_024


@keeping_freed_memory()
def pattern_similarity(run: StoredRun) -> Heatmap:
    id = f"heatmap-{digest(run.result.id, run.code, code_digest([__name__]))[:12]}"
    return run.store.get_or_make(id, Heatmap, lambda: _measure(id, run))


@torch.no_grad()
def _measure(id: str, run: StoredRun) -> tuple[Heatmap, Groups]:
    began, task, device = time.perf_counter(), run.experiment.task, run.device
    no_patterns = f"The solver {run.result.solver} gives no patterns to compare."
    if "patterns" not in run.experiment.solver.features:
        raise UserError(no_patterns)
    if task.info.rules is None:
        raise UserError(f"The task {task.name} has no rule labels to sort its puzzles by.")
    network = run.trainable.network
    puzzles = scored_puzzles(run.result, network.pixels)
    if run.result.data == "generated":  # a usual test split has too few of any one class
        endless = replace(run.experiment.settings["task"], test="unlimited")
        puzzles = open_splits(task, endless, None, network.pixels, ["test"])["test"]
    members, others = (
        unseen(puzzles, index[: CLASS_SIZE + CENTRING], run.trained_on, device)
        for index in _sort_by_class(puzzles)
    )
    n = min(len(members), len(others) // 2)
    if n < 2:
        raise UserError("The test split is too small: no two of its puzzles have the same rules.")

    vectors = []
    with reproducible(device):
        for batch in batches(puzzles, np.r_[members[:n], others[: n + CENTRING]], device):
            tokens = network.encode(batch.panels)[0]
            patterns = network.reason(tokens[:, :8], tokens[:, 8:]).patterns
            if patterns is None:
                raise UserError(no_patterns)
            vectors.append(patterns[torch.arange(len(batch)), batch.answer].flatten(1))
    shown, mixed = torch.cat(vectors).tensor_split([2 * n])
    directions = F.normalize(shown - mixed.mean(0), dim=1).cpu().numpy()
    similarity = directions @ directions.T

    label = puzzles.at(members[0]).rules[0].tolist()
    summary = Heatmap(
        id=id,
        run=run.result.id,
        task=task.name,
        rules="; ".join(describe_rules(task.info.rules.spell(label))),
        n=n,
        within=float(similarity[:n, :n][~np.eye(n, dtype=bool)].mean()),
        between=float(similarity[:n, n:].mean()),
        **records.provenance(began, device),
    )
    return summary, {"patterns": xr.Dataset({"similarity": (("puzzle", "other"), similarity)})}


def _sort_by_class(puzzles: Puzzles) -> tuple[Index, Index]:
    """Puzzles of the largest class, and of others in its configuration, whose looks are alike."""
    classes: dict[tuple[int, ...], list[int]] = defaultdict(list)
    kinds: list[int] = []
    reach = min(len(puzzles), SEARCHED)
    for start in range(0, reach, SEARCHED_AT_ONCE):
        index = np.arange(start, min(start + SEARCHED_AT_ONCE, reach))
        for label in puzzles.classes(index).tolist():
            classes[tuple(label)].append(len(kinds))
            kinds.append(label[0])
        members = max(classes.values(), key=len)
        others = np.setdiff1d(np.flatnonzero(np.equal(kinds, kinds[members[0]])), members)
        if len(members) >= CLASS_SIZE and len(others) >= CLASS_SIZE + CENTRING:
            break
    return np.array(members[:CLASS_SIZE]), others

"""`rpmbench explain`: a solver's own account of one puzzle."""

import numpy as np
import torch

from ..api.plugin import SPLITS, PathLike
from ..console import say
from ..data import open_splits
from ..discovery.registry import registry
from ..engine.stored_run import StoredRun
from ..errors import UserError, check_range, unknown
from ..nn import Explanation
from ..reporting.pictures import draw_explanation
from ..runtime.seeding import seeded
from ..store.store import DEFAULT, Store
from ..store.summaries import Result
from .output import out_file, writing


def explain(
    run: str | Result,
    *,
    index: int = 0,
    split: str = "test",
    task: str | None = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    solver: str | None = None,
    store: PathLike = DEFAULT,
) -> Explanation:
    """With neither `task` nor `data`, the puzzle is from the run's own data. `out` is a PNG."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    picture = None if out is None else out_file(out, ".png")
    trained = StoredRun.open(Store(store), run, solver=solver)
    model = trained.trainable.model
    target, settings, data = trained.target(registry().tasks.find(task) if task else None, data)
    puzzles = open_splits(target, settings, data, model.pixels, [split])[split]
    check_range("--index", index, 0, len(puzzles) - 1)
    batch = puzzles.take(np.array([index]), torch.device("cpu"))
    with seeded():
        explanation = model.explain(batch.panels[0])
    if explanation is None:
        raise UserError(f"The solver {trained.result.solver} does not explain its answers.")
    if picture:
        ninth = (explanation.ninth * 255).round().byte().numpy()
        drawing = draw_explanation(
            batch.images[0].numpy(), int(batch.answer), ninth, explanation.text
        )
        with writing(picture) as file:
            drawing.save(file, "png")
        say(f"Wrote {picture}")
    return explanation

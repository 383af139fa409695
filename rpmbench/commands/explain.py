"""`rpmbench explain`: a solver's own account of one puzzle."""

import numpy as np
import torch

from ..data import open_dataset
from ..errors import UserError, check_range, unknown
from ..interfaces import SPLITS, PathLike
from ..nn import Explanation
from ..output import out_file, writing
from ..picture import draw_explanation
from ..progress import say
from ..registry import registry
from ..result import Result
from ..seeding import seeded
from ..store import DEFAULT, Store
from ..trained import Trained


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
    trained = Trained.open(Store(store), run, solver=solver)
    model = trained.learner.model
    target, settings, data = trained.target(registry().tasks.find(task) if task else None, data)
    puzzles = open_dataset(target, settings, data, model.pixels, [split]).splits[split]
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

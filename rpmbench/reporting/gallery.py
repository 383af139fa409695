"""Puzzles that a run got wrong, drawn again from their source."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from ..data import open_splits
from ..discovery.registry import registry
from ..errors import UserError
from ..settings import restore
from ..store.breakdown import NO_RULE
from ..store.store import Store
from ..store.summaries import Result
from .pictures import draw_puzzle

PIXELS = 80


@dataclass(frozen=True)
class Mistake:
    picture: Image.Image
    caption: str


def mistakes(store: Store, run: Result, count: int) -> Iterator[Mistake]:
    """The most confident ones first. It needs the run's task, but not its solver."""
    test = store.load(run.id, "test", ["scores", "answer", "rules"])
    scores, answer = test["scores"].values, test["answer"].values
    with np.errstate(invalid="ignore"):  # scores may be infinite
        shortfall = scores.max(1) - scores[np.arange(len(answer)), answer]
    worst = [at for at in np.argsort(-shortfall, kind="stable")[:count] if shortfall[at] > 0]
    task = registry().tasks.find(run.task)
    own = {key: value for key, value in run.settings.items() if key.startswith("task.")}
    settings = restore({"task": task.settings}, own)["task"]
    # Files at any other size than the run's own would have to be imported again.
    pixels = test.attrs.get("pixels", PIXELS) if run.path else PIXELS
    dataset = open_splits(task, settings, run.path, pixels, ["test"])
    if dataset.fingerprint("test") != run.fingerprint:
        raise UserError("Its test puzzles have changed since it was scored.")
    for at in worst:
        place = test["puzzle"].values[at]  # in the split, of which some may have been left out
        images = dataset["test"].take(np.array([place]), torch.device("cpu")).images[0].numpy()
        picked, rules = int(scores[at].argmax()), []
        if "rules" in test:
            for slot, label in zip(test["slot"].values, test["rules"].values[at], strict=True):
                named = zip(test["factor"].values, label, strict=True)
                if ruled := [
                    f"{factor} {value}" for factor, value in named if value not in NO_RULE
                ]:
                    rules.append(f" {slot}: {', '.join(ruled)}.")
        caption = f"Puzzle {place}: chose {picked}, and the answer is {answer[at]}.{''.join(rules)}"
        yield Mistake(draw_puzzle(images, int(answer[at]), picked), caption)

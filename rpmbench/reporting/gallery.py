"""Puzzles that a run got wrong, drawn again from their source."""

from collections.abc import Iterator

import numpy as np

from ..engine.stored_run import scored_puzzles
from ..store import Result, Store
from ..store.records import NO_RULE
from .pictures import Picture, draw_puzzle, png

PIXELS = 80


def mistakes(store: Store, run: Result, count: int) -> Iterator[Picture]:
    """The most confident ones first."""
    test = store.load(run.id, "test", ["scores", "answer", "rules"])
    scores, answer = test["scores"].values, test["answer"].values
    with np.errstate(invalid="ignore"):  # scores may be infinite
        shortfall = scores.max(1) - scores[np.arange(len(answer)), answer]
    worst = [at for at in np.argsort(-shortfall, kind="stable")[:count] if shortfall[at] > 0]
    # Files at any other size than the run's own would have to be imported again.
    puzzles = scored_puzzles(run, test.attrs.get("pixels", PIXELS) if run.path else PIXELS)
    for at in worst:
        place = test["puzzle"].values[at]  # in the split, of which some may have been left out
        picked, rules = int(scores[at].argmax()), []
        if "rules" in test:
            for slot, label in zip(test["slot"].values, test["rules"].values[at], strict=True):
                named = zip(test["factor"].values, label, strict=True)
                if ruled := [f"{name} {value}" for name, value in named if value not in NO_RULE]:
                    rules.append(f" {slot}: {', '.join(ruled)}.")
        caption = f"Puzzle {place}: chose {picked}, and the answer is {answer[at]}.{''.join(rules)}"
        yield Picture(png(draw_puzzle(puzzles.at(place), picked)), caption)

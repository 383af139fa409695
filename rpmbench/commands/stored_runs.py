"""The commands that load a run's weights."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from ..api.limits import MOST_SCORED
from ..api.plugin import SPLITS
from ..console import say
from ..data import open_splits
from ..discovery import scripts
from ..engine.evaluation import evaluate_stored
from ..engine.generation import DRAWS, PUZZLES, generate_answers
from ..engine.similarity import pattern_similarity
from ..engine.stored_run import StoredRun
from ..errors import UserError, check_choice, check_range
from ..filesystem import PathLike, out_file, write_out
from ..nn import Explanation, unwrapped
from ..runtime import devices
from ..runtime.seeding import seeded
from ..store import DEFAULT_STORE, Generation, Heatmap, Result, Store
lazy from ..reporting.pictures import draw_answers, draw_explanation, png
lazy from ..reporting.plots import similarity_figure

MOST_DRAWS = 64


def eval(
    run: str | Result,
    *,
    task: str | None = None,
    data: PathLike | None = None,
    split: str = "test",
    set: Mapping[str, Any] | None = None,
    solver: str | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT_STORE,
) -> Result:
    """Score a stored run on other puzzles. With neither `task` nor `data`, on the run's own.

    Args:
        run: A run's `Result`, its id, or the start of its id.
        task: Any task of the run's family.
        data: A folder, tar or zip of official files.
        split: "test", "val", "train" or "all". Only "train" keeps the puzzles that it trained on.
        set: Changes to the task's settings, such as {"task.seed": 1}.
        solver: "file.py:Class", if the run's own file has moved.
        device: "auto", "cpu", "cuda" or "mps".
        store: The folder of results.
    """
    check_choice("split", split, (*SPLITS, "all"))
    return evaluate_stored(_open(run, solver, device, store), task, data, split, set or {})


def generate(
    run: str | Result,
    *,
    out: PathLike | None = None,
    verifier: str | Result | None = None,
    draws: int = DRAWS,
    count: int = PUZZLES,
    greedy: bool = False,
    solver: str | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT_STORE,
) -> Generation:
    """Draw the answers to a run's test puzzles from their contexts alone, and have them judged.

    Args:
        run: A run's `Result`, its id, or the start of its id.
        out: A PNG file in which to show some of the answers.
        verifier: Another run that learned the rules, to judge as well; or "train" for a new one.
        draws: The number of answers for each puzzle.
        count: The most test puzzles to use.
        greedy: Draw only the likeliest answer, with no randomness.
        solver: "file.py:Class", if the run's own file has moved.
        device: "auto", "cpu", "cuda" or "mps".
        store: The folder of results.
    """
    check_range("--draws", draws, 1, MOST_DRAWS)
    check_range("--count", count, 1, MOST_SCORED)
    file, stored = out is not None and out_file(out, ".png"), _open(run, solver, device, store)
    generation = generate_answers(stored, verifier, draws, count, greedy)
    if file:
        _save(file, png(draw_answers(stored.store.load_all(generation.id))))
    return generation


def heatmap(
    run: str | Result,
    *,
    out: PathLike | None = None,
    solver: str | None = None,
    device: str = "auto",
    store: PathLike = DEFAULT_STORE,
) -> Heatmap:
    """Compare a run's patterns for 30 test puzzles with the same rules, and for 30 with others.

    Args:
        run: A run's `Result`, its id, or the start of its id.
        out: A PNG file in which to show the similarities.
        solver: "file.py:Class", if the run's own file has moved.
        device: "auto", "cpu", "cuda" or "mps".
        store: The folder of results.
    """
    file, stored = out is not None and out_file(out, ".png"), _open(run, solver, device, store)
    found = pattern_similarity(stored)
    if file:
        _save(file, png(similarity_figure(found, stored.store.load(found.id, "patterns"))))
    return found


def explain(
    run: str | Result,
    *,
    index: int = 0,
    split: str = "test",
    task: str | None = None,
    data: PathLike | None = None,
    out: PathLike | None = None,
    solver: str | None = None,
    store: PathLike = DEFAULT_STORE,
) -> Explanation:
    """Give a solver's own account of a puzzle. With neither `task` nor `data`, of the run's own.

    Args:
        run: A run's `Result`, its id, or the start of its id.
        index: The puzzle's place in the split, from 0.
        split: "test", "val" or "train".
        task: Any task of the run's family.
        data: A folder, tar or zip of official files.
        out: A PNG file in which to show the puzzle, the expected panel and the account.
        solver: "file.py:Class", if the run's own file has moved.
        store: The folder of results.
    """
    name = check_choice("split", split, SPLITS)
    file, stored = out is not None and out_file(out, ".png"), _open(run, solver, "cpu", store)
    model = stored.trainable.model
    puzzle = open_splits(*stored.target(task, data), model.pixels, [name])[name].at(index)
    with seeded():
        explanation = model.explain(puzzle.panels[0])
    if explanation is None:
        raise UserError(f"The solver {stored.result.solver} does not explain its answers.")
    if file:
        _save(file, png(draw_explanation(puzzle, explanation)))
    return explanation


def load_solver(
    run: str | Result,
    *,
    solver: str | None = None,
    device: str = "cpu",
    store: PathLike = DEFAULT_STORE,
) -> torch.nn.Module:
    """Give a run's trained module in evaluation mode. It maps panels [B, 16, H, W] to [B, 8].

    Args:
        run: A run's `Result`, its id, or the start of its id.
        solver: "file.py:Class", if the run's own file has moved.
        device: "auto", "cpu", "cuda" or "mps".
        store: The folder of results.
    """
    stored = _open(run, solver, device, store)
    if stored.experiment.source:
        scripts.keep_picklable()
    return unwrapped(stored.trainable.model)


def _open(run: str | Result, solver: str | None, device: str, store: PathLike) -> StoredRun:
    return StoredRun.open(Store(store), run, devices.choose(device), solver)


def _save(file: Path, content: bytes) -> None:
    write_out(file, content)
    say(f"Wrote {file}")

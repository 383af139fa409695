"""A store as labelled arrays, for a notebook."""

import numpy as np
import xarray as xr

from ..errors import UserError
from ..settings import spell
from ..store import Result
from ..store.store import Store, leaving_out_damage
from .seed_groups import full_names

LABELS = (
    "solver",
    "objective",
    "task",
    "train_task",
    "preset",
    "seed",
    "supervision",
    "data",
    "train_data",
    "split",
    "code",
    "recipe",
    "init",
    "exported",
    "train_exported",
    "precision",
    "batch_dependent",
)
FIGURES = (
    "accuracy",
    "val_accuracy",
    "n",
    "left_out",
    "val_left_out",
    "unscored",
    "parameters",
    "puzzles_seen",
    "seconds",
)


def labelled_arrays(store: Store, results: list[Result], puzzles: bool) -> xr.Dataset:
    scored = _scored(store, results) if puzzles else {}
    results = [run for run in results if run.id in scored or not puzzles]
    experiments, varied = full_names(results), sorted({*run.changed for run in results})
    metrics = sorted({*run.metrics for run in results})
    coordinates = {
        "run": [run.id for run in results],
        "experiment": [experiments.get(run.id, run.id) for run in results],
        **{name: [getattr(run, name) for run in results] for name in LABELS},
        **{key: [spell(run.settings.get(key, "")) for run in results] for key in varied},
    }
    figures = {name: [getattr(run, name) for run in results] for name in FIGURES}
    for name in metrics:
        label = f"metric_{name}" if name in {*figures, *coordinates, "rule"} else name
        figures[label] = [run.metrics.get(name, np.nan) for run in results]
    found = xr.Dataset(
        {name: ("run", values) for name, values in figures.items()},
        {name: ("run", values) for name, values in coordinates.items()},
    )
    for by in ("configuration", "rule"):
        names = list(dict.fromkeys(name for run in results for name in run.breakdown[by]))
        values = [
            [run.breakdown[by].get(name, {}).get("accuracy", [np.nan])[0] for name in names]
            for run in results
        ]
        table = np.reshape(values, (len(results), len(names)))
        found[f"accuracy_by_{by}"] = xr.DataArray(table, {by: names}, ("run", by))
    if scored:
        first = scored[results[0].id].rename(configuration="puzzle_configuration")
        found.update(first.drop_vars(["correct", "scores"]))
        for name in ("correct", "scores"):
            found[name] = xr.concat([scored[run.id][name] for run in results], "run")
    return found


def _scored(store: Store, results: list[Result]) -> dict[str, xr.Dataset]:
    kinds = {(result.fingerprint, result.split) for result in results}
    if len(kinds) > 1 or any(result.split == "all" for result in results):
        raise UserError(
            "puzzles=True needs results on one split of the same puzzles. Filter by task and data."
        )
    scored = {}
    for result in results:
        with leaving_out_damage():
            names = ["correct", "scores", "answer", "rules", "configuration", "number"]
            scored[result.id] = store.load(result.id, result.split, names)
            if result.left_out and results[1:] and "puzzle" not in scored[result.id].coords:
                raise UserError(
                    f"{result.id} does not say which puzzles it left out. Remove it, and repeat it."
                )
    placed = (group.assign_coords(puzzle=group["puzzle"].values) for group in scored.values())
    return dict(zip(scored, xr.align(*placed, join="inner"), strict=True))

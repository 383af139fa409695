"""Sorting results into experiments. Only seeds are ever put together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from ..identity import digest
from ..result import Result
from ..settings import spell


@dataclass(frozen=True)
class Seeds:
    """One experiment on one task."""

    results: list[Result]  # one for each seed
    notes: tuple[str, ...]  # all that sets it apart from others with the same names
    setting: str | None = None  # its value of the setting that the table is laid out by
    chosen: str | None = None  # how it was picked on validation

    @property
    def first(self) -> Result:
        return self.results[0]


def task_label(result: Result) -> str:
    return f"{result.train_task} → {result.task}" if result.is_evaluation else result.task


def gather(results: Iterable[Result], by: str | None = None) -> list[Seeds]:
    """`by` names a setting that has columns of its own, and so needs no note."""
    found: dict[tuple[Any, ...], dict[int, Result]] = defaultdict(dict)
    for one in sorted(results, key=lambda one: one.finished):
        setting = spell(one.settings[by]) if by in one.settings else None
        key = (_names(one), _notes(one, by), task_label(one), setting, one.model_code, _hashes(one))
        found[key][one.seed] = one

    # A hash is shown only where it differs between rows that would otherwise look the same.
    versions = Counter(row for row, _ in {(key[:2], key[4]) for key in found})
    twins = {(key[:5], *pair) for key in found for pair in key[5]}
    variants = Counter((cell, kind) for cell, kind, _ in twins)
    experiments = []
    for key, seeds in found.items():
        _, notes, _, setting, model_code, hashes = key
        tags = [f"code {model_code}"] if versions[key[:2]] > 1 else []
        tags += [f"{kind} {tag}" for kind, tag in hashes if variants[key[:5], kind] > 1]
        experiments.append(Seeds([seeds[seed] for seed in sorted(seeds)], (*notes, *tags), setting))
    return experiments


def select_on_validation(experiments: Sequence[Seeds]) -> list[Seeds]:
    """Of those that differ only in how they were trained, the best by mean validation accuracy."""
    rivals: dict[object, list[Seeds]] = defaultdict(list)
    for one in experiments:
        first = one.first
        data = (first.train_fingerprint, first.fingerprint, first.split)
        rivals[_names(first), task_label(first), one.setting, data].append(one)
    winners = []
    for own in rivals.values():
        best = max(own, key=lambda one: fmean(result.val_accuracy for result in one.results))
        about = f"{'; '.join(best.notes) or 'the preset'} (the best of {len(own)} on validation)"
        data_notes = _data_notes(best.first)
        winners.append(replace(best, notes=data_notes, chosen=about))
    return winners


def _names(result: Result) -> tuple[str, ...]:
    names = (result.solver, result.objective, result.supervision, result.preset)
    return (*names, result.train_data, result.data)


def _notes(result: Result, by: str | None) -> tuple[str, ...]:
    changes = _spelt(result.changed, lambda key: key != by and not key.startswith("task."))
    start = result.lineage
    elsewhere = (
        f" on {start['task']}" if start and start["task"] not in ("", result.train_task) else ""
    )
    remarks = {
        changes: bool(changes),
        f"{result.recipe} recipe": result.recipe != "own",
        f"started from {start['about']}{elsewhere}" if start else "": bool(start),
    }
    return (*(remark for remark, holds in remarks.items() if holds), *_data_notes(result, by))


def _data_notes(result: Result, by: str | None = None) -> tuple[str, ...]:
    trained = _spelt(result.changed, lambda key: key != by and key.startswith("task."))
    scored = _spelt(result.task_changed, bool) if result.is_evaluation else ""
    remarks = {
        f"trained with {trained}" if result.is_evaluation else trained: bool(trained),
        f"scored with {scored}": bool(scored),
        f"split {result.split}": result.split != "test",
        "trained on files that rpmbench exported, not official ones": result.train_exported,
        "scored on exported files, not official ones": result.exported and result.is_evaluation,
    }
    return tuple(remark for remark, holds in remarks.items() if holds)


def _spelt(settings: Mapping[str, Any], wanted: Any) -> str:
    return " ".join(f"{key}={spell(settings[key])}" for key in sorted(settings) if wanted(key))


def _hashes(result: Result) -> tuple[tuple[str, str], ...]:
    return (
        ("run code", result.code),
        ("settings", digest(result.settings)[:8]),
        ("start", result.lineage["hash"] if result.lineage else ""),
        ("trained on", result.train_fingerprint[:8]),
        ("scored on", result.fingerprint[:8]),
    )

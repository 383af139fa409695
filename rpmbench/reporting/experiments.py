"""Sorting results into experiments. Only seeds are ever put together."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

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


class Key(NamedTuple):
    names: tuple[str, ...]
    notes: tuple[str, ...]
    task: str
    setting: str | None
    model_code: str
    hashes: tuple[tuple[str, str], ...]


Found = dict[Key, list[Result]]


def gather(results: Iterable[Result], by: str | None = None, select: bool = False) -> list[Seeds]:
    """`by` names a setting that has columns of its own, and so needs no note.

    With `select`, only the best on validation is kept of those that differ in their settings.
    """
    found: Found = defaultdict(list)
    for one in results:
        setting = spell(one.settings[by]) if by in one.settings else None
        key = Key(
            _names(one), _notes(one, by), task_label(one), setting, one.model_code, _hashes(one)
        )
        found[key].append(one)
    found = dict(pair for key, own in found.items() for pair in _by_start(key, own))
    found, choices = _selected(found, by) if select else (found, {})

    # A hash is shown only where it differs between rows that would otherwise look the same.
    versions = Counter(row for row, _ in {(key[:2], key.model_code) for key in found})
    twins = {(key[:5], *pair) for key in found for pair in key.hashes}
    variants = Counter((cell, kind) for cell, kind, _ in twins)
    experiments = []
    for key, own in found.items():
        tags = [f"code {key.model_code}"] if versions[key[:2]] > 1 else []
        tags += [f"{kind} {tag}" for kind, tag in key.hashes if variants[key[:5], kind] > 1]
        latest = {one.seed: one for one in sorted(own, key=lambda one: one.finished)}
        seeds = [latest[seed] for seed in sorted(latest)]
        experiments.append(Seeds(seeds, (*key.notes, *tags), key.setting, choices.get(key)))
    return experiments


def _by_start(key: Key, results: list[Result]) -> Iterator[tuple[Key, list[Result]]]:
    """Runs with one seed may have started from several seeds of another experiment."""
    if len({(one.seed, one.init) for one in results}) == len({one.seed for one in results}):
        yield key, results
        return
    for init in dict.fromkeys(one.init for one in results):
        own = [one for one in results if one.init == init]
        yield key._replace(notes=(*key.notes, f"--init {init}")), own


def _selected(found: Found, by: str | None) -> tuple[Found, dict[Key, str]]:
    """Versions of the code, and sets of data, are never rivals."""
    rivals: dict[Key, list[Key]] = defaultdict(list)
    for key, own in found.items():
        kept = tuple(pair for pair in key.hashes if pair[0] not in ("settings", "start"))
        rivals[key._replace(notes=_data_notes(own[0], by), hashes=kept)].append(key)
    winners, choices = {}, {}
    for common, keys in rivals.items():
        best = max(keys, key=lambda key: fmean(one.val_accuracy for one in found[key]))
        winners[common] = found[best]
        about = "; ".join(note for note in best.notes if note not in common.notes) or "the preset"
        choices[common] = f"{about} (the best of {len(keys)} on validation)"
    return winners, choices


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


def _spelt(settings: Mapping[str, Any], wanted: Callable[[str], bool]) -> str:
    return " ".join(f"{key}={spell(settings[key])}" for key in sorted(settings) if wanted(key))


def _hashes(result: Result) -> tuple[tuple[str, str], ...]:
    return (
        ("run code", result.code),
        ("settings", digest(result.settings)[:8]),
        ("start", result.lineage["hash"] if result.lineage else ""),
        ("trained on", result.train_fingerprint[:8]),
        ("scored on", result.fingerprint[:8]),
    )

"""Grouping the results that differ only in their seed. Nothing else is ever averaged."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean
from typing import Any, NamedTuple

from ..engine.signature import differences
from ..hashing import digest
from ..settings import assignments, spell
from ..store import Result


@dataclass(frozen=True)
class SeedGroup:
    """One experiment on one task."""

    results: list[Result]  # one for each seed
    notes: tuple[str, ...]  # all that sets it apart from others with the same names
    setting: str | None = None  # its value of the setting that the table is laid out by
    caveats: tuple[str, ...] = ()  # on how its seeds were gathered

    @property
    def first(self) -> Result:
        return self.results[0]

    @property
    def name(self) -> str:
        """All that sets it apart on its task."""
        run = self.first
        data = data_label(run.train_data, run.data)
        return "; ".join([f"{run.solver} with {run.objective}, {run.preset}, {data}", *self.notes])


def task_label(result: Result) -> str:
    return f"{result.train_task} → {result.task}" if result.is_evaluation else result.task


def data_label(trained: str, scored: str) -> str:
    return scored if trained == scored else f"{trained} → {scored}"


class Key(NamedTuple):
    names: tuple[str, ...]
    notes: tuple[str, ...]
    task: str
    setting: str | None
    model_code: str
    hashes: tuple[tuple[str, str], ...]


Found = dict[Key, list[Result]]
TUNED = ("settings", "init")  # the hashes in which rivals on validation differ


def gather(
    results: Iterable[Result],
    by: str | None = None,
    selected: Container[str] = (),
    merge_versions: bool = False,
) -> list[SeedGroup]:
    """`by` names a setting that has columns of its own, and so needs no note.

    Nor do the settings of the runs that were `selected` on validation.
    """
    found = _grouped(results, by, selected, merge_versions)
    # A hash is shown only where it differs between rows that would otherwise look the same.
    versions = Counter(row for row, _ in {(key[:2], key.model_code) for key in found})
    twins = {(key[:5], *pair) for key in found for pair in key.hashes}
    variants = Counter((cell, kind) for cell, kind, _ in twins)
    groups = []
    for key, own in found.items():
        tags = [f"code {key.model_code}"] if versions[key[:2]] > 1 else []
        tags += [f"{kind} {tag}" for kind, tag in key.hashes if variants[key[:5], kind] > 1]
        alike = [_newest(own)] if merge_versions else _by_behaviour(_newest(own))
        for number, seeds in enumerate(alike, 1):
            behaviour = [f"behaviour {number} of the same code"] if alike[1:] else []
            notes = (*key.notes, *tags, *behaviour)
            groups.append(SeedGroup(seeds, notes, key.setting, tuple(_caveats(seeds, own))))
    return groups


def _newest(results: Iterable[Result]) -> list[Result]:
    """One for each seed: from the run that was trained last, and as that was scored last."""
    runs = {result.run: result for result in sorted(results, key=attrgetter("finished"))}
    seeds = {result.seed: result for result in sorted(runs.values(), key=attrgetter("trained_at"))}
    return [seeds[seed] for seed in sorted(seeds)]


def _by_behaviour(seeds: list[Result]) -> list[list[Result]]:
    """Something that no hash sees may have changed between one seed's run and the next."""
    kinds: list[list[Result]] = []
    for result in seeds:
        for kind in kinds:
            if not any(differences(result.signature, other.signature) for other in kind):
                kind.append(result)
                break
        else:
            kinds.append([result])
    return kinds


def _caveats(counted: list[Result], every: list[Result]) -> Iterator[str]:
    runs = Counter(seed for seed, _ in {(result.seed, result.run) for result in every})
    if repeated := [str(result.seed) for result in counted if runs[result.seed] > 1]:
        yield f"only the newest run counts for seed {', '.join(repeated)}"
    if (versions := sorted({result.code for result in every}))[1:]:
        yield f"merges the code versions {', '.join(versions)}"
    elif _by_behaviour(counted)[1:]:
        yield "merges versions that have the same code but behave differently"


def superseded(runs: Sequence[Result]) -> set[str]:
    """The ids of those that `--force` has trained again."""
    counted = {run.id for seeds in gather(runs) for run in seeds.results}
    return {run.id for run in runs} - counted


def full_names(results: Iterable[Result]) -> dict[str, str]:
    """Of each one's experiment, with its task, by id."""
    return {
        result.id: f"{task_label(result)}: {seeds.name}"
        for seeds in gather(results)
        for result in seeds.results
    }


def choose_settings(
    runs: Iterable[Result], by: str | None, merge_versions: bool
) -> dict[str, str | None]:
    """For each run, what was chosen if it is the best of its rivals on validation, or else None.

    Rivals differ only in their settings or initial weights, never in their code or data.
    """
    found = _grouped(runs, by, (), merge_versions)
    rivals: dict[Key, list[Key]] = defaultdict(list)
    for key, own in found.items():
        rivals[_key(own[0], by, True, merge_versions)].append(key)
    choices: dict[str, str | None] = {}
    for common, keys in rivals.items():
        best = max(keys, key=lambda key: fmean(run.val_accuracy for run in _newest(found[key])))
        about = "; ".join(note for note in best.notes if note not in common.notes) or "the preset"
        choice = f"{about} (the best of {len(keys)} on validation)"
        choices |= {run.id: choice if key == best else None for key in keys for run in found[key]}
    return choices


def _grouped(
    results: Iterable[Result], by: str | None, selected: Container[str], merge_versions: bool
) -> Found:
    found: Found = defaultdict(list)
    for result in results:
        found[_key(result, by, result.run in selected, merge_versions)].append(result)
    return dict(pair for key, own in found.items() for pair in _by_init(key, own))


def _key(result: Result, by: str | None, selected: bool, merge_versions: bool) -> Key:
    ignored = [*TUNED] * selected + ["run code"] * merge_versions
    return Key(
        _names(result),
        _data_notes(result, by) if selected else _notes(result, by),
        task_label(result),
        spell(result.settings[by]) if by in result.settings else None,
        "" if merge_versions else result.model_code,
        tuple(pair for pair in _hashes(result) if pair[0] not in ignored),
    )


def _by_init(key: Key, results: list[Result]) -> Iterator[tuple[Key, list[Result]]]:
    """Runs with one seed may have started from several seeds of another experiment."""
    if len({(run.seed, run.init) for run in results}) == len({run.seed for run in results}):
        yield key, results
        return
    for init in dict.fromkeys(run.init for run in results):
        own = [run for run in results if run.init == init]
        yield key._replace(notes=(*key.notes, f"--init {init}")), own


def _names(result: Result) -> tuple[str, ...]:
    names = (result.solver, result.objective, result.supervision, result.preset)
    return (*names, result.train_data, result.data)


def _notes(result: Result, by: str | None) -> tuple[str, ...]:
    changes = _spelt(result.changed, lambda key: key != by and not key.startswith("task."))
    init = result.lineage or {"about": "", "task": ""}
    elsewhere = f" on {init['task']}" if init["task"] not in ("", result.train_task) else ""
    remarks = {
        changes: bool(changes),
        f"{result.recipe} recipe": result.recipe != "own",
        f"precision {result.precision}": result.precision != "auto",
        f"started from {init['about']}{elsewhere}": bool(result.lineage),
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
    return " ".join(assignments({key: settings[key] for key in sorted(settings) if wanted(key)}))


def _hashes(result: Result) -> tuple[tuple[str, str], ...]:
    return (
        ("run code", result.code),
        ("settings", digest(result.settings)[:8]),
        ("init", result.lineage["hash"] if result.lineage else ""),
        ("trained on", result.train_fingerprint[:8]),
        ("scored on", result.fingerprint[:8]),
    )

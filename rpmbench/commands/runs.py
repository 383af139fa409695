"""`rpmbench runs`: what is in a store, finished or not."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from ..api.plugin import PathLike
from ..console import say
from ..errors import UserError
from ..reporting.text import printable
from ..store.sources import write_source
from ..store.store import DEFAULT, DamagedError, Store
from ..store.summaries import Summary
from ..store.workspace import METRICS


@dataclass(frozen=True)
class Entry:
    id: str
    state: str  # finished, running, interrupted, failed or damaged
    details: dict[str, Any]

    def __str__(self) -> str:
        return json.dumps({"id": self.id, "state": self.state, **self.details}, indent=2)


class Entries(list[Entry]):
    def __repr__(self) -> str:
        headers = ["id", "state", "solver", "objective", "task", "seed", "outcome"]
        rows = [[printable(str(cell)) for cell in _cells(entry)] for entry in self]
        errors = (
            f"{entry.id}: {entry.details['error']}" for entry in self if "error" in entry.details
        )
        text = tabulate(rows, headers, disable_numparse=True) if self else "There are no runs yet."
        return "\n\n".join([text, *map(printable, errors)])


def runs(
    run: str | None = None,
    *,
    remove: bool = False,
    source: PathLike | None = None,
    store: PathLike = DEFAULT,
) -> Entries:
    """Every run; or the one named, with its data checked; or remove it, with its offspring.

    `source` is a new folder, into which to write the run's copy of the user's source.
    """
    results = Store(store)
    if run is None:
        if remove or source is not None:
            raise UserError(f"Name the run {'to remove' if remove else 'whose source to write'}.")
        results.check_exists()
        return Entries(_entry(results, id) for id in results.ids(unfinished=True))
    if source is not None:
        for file in write_source(results, results.find_run(run).id, source):
            say(f"Wrote {printable(str(file))}")
    entry = _entry(results, results.resolve(run, unfinished=True), thorough=not remove)
    if not remove:
        return Entries([entry])
    if entry.state == "running":
        raise UserError(f"Run {entry.id} is still running. Stop it first.")
    doomed = Entries([*_made_from(results, entry.id), entry])
    for victim in doomed:
        results.remove(victim.id)
    return doomed


def _made_from(results: Store, run: str) -> Iterator[Entry]:
    for summary in results.summaries():
        if summary.run == run != summary.id:
            yield _finished(summary)


def _entry(results: Store, id: str, thorough: bool = False) -> Entry:
    workspace = results.workspace(id)
    status = workspace.status()  # first, so that a run which ends meanwhile is found finished
    try:
        if summary := results.summary(id):
            for group in results.groups(id) if thorough else ():
                results.load(id, group)
            return _finished(summary)
    except DamagedError as error:
        return Entry(id, "damaged", {"error": str(error)})
    return Entry(id, status.pop("state"), {**status, "metrics": str(workspace.folder / METRICS)})


def _finished(summary: Summary) -> Entry:
    return Entry(summary.id, "finished", vars(summary))


def _cells(entry: Entry) -> list[object]:
    about = entry.details
    if "accuracy" in about:
        outcome = f"{about['accuracy']:.1%}"
    elif "step" in about and "settings" in about:
        outcome = f"step {about['step']:,}/{about['settings']['train.steps']:,}"
    else:
        outcome = f"of {about['run']}" if "run" in about else ""
    names = [about.get(key, "") for key in ("solver", "objective")]
    task = about.get("task") or about.get("train_task", "")
    return [entry.id, entry.state, *names, task, about.get("seed", ""), outcome]

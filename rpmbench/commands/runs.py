"""`rpmbench runs`: what is in a store, finished or not."""

import json
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate

from ..console import say
from ..errors import UserError
from ..filesystem import PathLike
from ..reporting.text import printable
from ..store import Summary
from ..store.sources import write_source
from ..store.store import DEFAULT_STORE, DamagedError, Store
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
        failed = (entry for entry in self if "error" in entry.details)
        errors = (f"{entry.id}: {entry.details['error']}" for entry in failed)
        text = tabulate(rows, headers, disable_numparse=True) if self else "There are no runs yet."
        return "\n\n".join([text, *map(printable, errors)])


def runs(
    run: str | None = None,
    *,
    remove: bool = False,
    source: PathLike | None = None,
    store: PathLike = DEFAULT_STORE,
) -> Entries:
    """List the finished, running, interrupted and failed runs of a store.

    Args:
        run: An id, or the start of one. Only that run is listed, and its checksums are tested.
        remove: Delete that run, and the evaluations and pictures that were made from it.
        source: A new folder, into which to write that run's copy of your source files.
        store: The folder of results.
    """
    opened = Store(store)
    if run is None:
        if remove or source is not None:
            raise UserError(f"Name the run {'to remove' if remove else 'whose source to write'}.")
        opened.check_exists()
        return Entries(_entry(opened, id) for id in opened.ids(unfinished=True))
    if source is not None:
        for file in write_source(opened, opened.find_run(run).id, source):
            say(f"Wrote {printable(str(file))}")
    entry = _entry(opened, opened.resolve(run, unfinished=True), thorough=not remove)
    if not remove:
        return Entries([entry])
    if entry.state == "running":
        raise UserError(f"Run {entry.id} is still running. Stop it first.")
    made = (summary for summary in opened.summaries() if summary.run == entry.id != summary.id)
    removed = Entries([*map(_finished, made), entry])
    for entry in removed:
        opened.remove(entry.id)
    return removed


def _entry(opened: Store, id: str, thorough: bool = False) -> Entry:
    workspace = opened.workspace(id)
    status = workspace.status()  # first, so that a run which ends meanwhile is found finished
    try:
        if summary := opened.summary(id):
            if thorough:
                opened.load_all(id)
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

"""The commands that read a store, and need none of its solvers."""

from pathlib import Path
from typing import Unpack

lazy import xarray as xr

from ..console import say
from ..errors import check_choice
from ..filesystem import PathLike, exists, out_file, write_out
from ..reporting.filters import Filters, filtered
from ..reporting.published import published_rows
from ..reporting.rows import task_means
from ..reporting.table import Table, tabulated
from ..store import DEFAULT_STORE, Result, Store
lazy from ..reporting.arrays import labelled_arrays
lazy from ..reporting.comparison import Comparison, compare_results
lazy from ..reporting.report import report_page

NEEDS = {
    "rule": "It needs an objective that learns the rules.",
    "generation": "It needs `rpmbench generate`, without --greedy.",
    "verifier": "It needs `rpmbench generate --verifier`, without --greedy.",
}


def table(
    *,
    store: PathLike = DEFAULT_STORE,
    by: str | None = None,
    metric: str = "accuracy",
    select: str | None = None,
    average: bool = False,
    published: bool = False,
    merge_versions: bool = False,
    **filters: Unpack[Filters],
) -> Table:
    """Tabulate a store, with the mean over seeds. Print it, or use its `render("latex")`.

    Args:
        store: The folder of results.
        by: The columns within each task: "configuration", "rule", "component" or a setting.
        metric: "accuracy", "val", "rule", "generation", "verifier" or "time".
        select: With "val", keep only the settings that did best on validation.
        average: Add the mean over the tasks.
        published: Add the literature's figures, in a table of their own.
        merge_versions: Put together the seeds of different versions of the code.
        filters: `solver`, `objective`, `task`, `preset` and `data` ("generated" or "files").
            Each takes names or patterns with *, in a list or between commas.
    """
    selects = select is not None and bool(check_choice("--select", select, ["val"]))
    opened = Store(store)
    summaries = [] if published and not exists(opened.path) else opened.summaries()
    results = filtered(summaries, filters)
    rows = tabulated(results, summaries, metric, by, selects, merge_versions)
    if results and not rows:
        say(f"None of the {len(results):,} results has --metric {metric}. {NEEDS.get(metric, '')}")
    if average:
        rows += (means := list(task_means(rows)))
        if not means:
            say("No line has every task, so there is no mean. Narrow them down with --task.")
    if published:
        rows += published_rows(results, filters, metric, by, average)
    return rows


def report(*, out: PathLike, store: PathLike = DEFAULT_STORE, **filters: Unpack[Filters]) -> Path:
    """Write a store's tables, learning curves and pictures as one HTML file.

    Args:
        out: The file to write, which ends in .html.
        store: The folder of results.
        filters: `solver`, `objective`, `task`, `preset` and `data` ("generated" or "files").
            Each takes names or patterns with *, in a list or between commas.
    """
    file = out_file(out, ".html")
    page = report_page(Store(store), filters)
    write_out(file, page.encode(errors="replace"))  # a path's name need not be Unicode
    return file


def compare(a: str | Result, b: str | Result, *, store: PathLike = DEFAULT_STORE) -> Comparison:
    """Give the difference in accuracy between two results, with a paired 95% interval.

    Args:
        a: A run or an evaluation: its `Result`, its id, or the start of its id.
        b: Another, which was scored on the same puzzles.
        store: The folder of results.
    """
    opened = Store(store)
    return compare_results(opened, opened.find(a), opened.find(b))


def load_results(
    store: PathLike = DEFAULT_STORE, *, puzzles: bool = False, **filters: Unpack[Filters]
) -> xr.Dataset:
    """Give a store as an xarray dataset, with an entry along `run` for each run and evaluation.

    Args:
        store: The folder of results.
        puzzles: Add the scores and labels of each puzzle that none of the runs trained on.
            The results must then all be for the same puzzles.
        filters: `solver`, `objective`, `task`, `preset` and `data` ("generated" or "files").
            Each takes names or patterns with *, in a list or between commas.
    """
    opened = Store(store)
    return labelled_arrays(opened, filtered(opened.summaries(), filters), puzzles)

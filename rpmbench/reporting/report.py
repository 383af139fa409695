"""A store as one HTML file, which needs nothing beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import jinja2

from ..console import bar
from ..errors import UserError
from ..store import Generation, Heatmap, Result, Summary
from ..store.store import Store, leaving_out_damage
from .filters import Filters, filtered
from .gallery import mistakes
from .layout import Panel
from .measures import METRICS
from .pictures import Picture, draw_answers, png
from .plots import curves_figure, similarity_figure
from .seed_groups import gather, task_label
from .table import Table, tabulated

# Tables hold every result. Pictures are limited, for each task, so that the page stays light.
PLOTTED, SEEDS, PICTURED, MISTAKES = 12, 3, 3, 4
CURVES = ("seconds", "val_accuracy", "loss_choice")


@dataclass
class Chapter:
    """One task."""

    title: str
    rules: list[Panel]
    curves: Picture | None = None
    pictures: dict[str, list[Picture]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[str] = field(default_factory=list)


def report_page(store: Store, filters: Filters) -> str:
    if not (results := filtered(summaries := store.summaries(), filters)):
        raise UserError(f"No results in {store.path} match.")
    tables = [*tabulated(results, summaries, metric).panels() for metric in METRICS]
    by_task: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_task[task_label(result)].append(result)
    chapters = []
    with bar("report") as progress:
        for title, own in sorted(by_task.items()):
            chapters.append(_chapter(store, title, own, summaries))
            progress.update(len(chapters) / len(by_task))
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    template = pages.get_template("report.html")
    return template.render(count=len(results), tables=tables, chapters=chapters)


def _chapter(
    store: Store, title: str, results: list[Result], summaries: Sequence[Summary]
) -> Chapter:
    rules = (replace(row, task="") for row in tabulated(results, summaries, by="rule"))
    chapter = Chapter(title, Table(rules, "rule").panels())  # its title already names the task
    runs = gather(result for result in results if not result.is_evaluation)
    runs.sort(key=lambda seeds: -fmean(result.val_accuracy for result in seeds.results))
    if runs[PLOTTED:]:
        best = f"the best {PLOTTED} of {len(runs):,} experiments on validation"
        chapter.remarks.append(f"Curves are for {best}.")
    curves = defaultdict(list)
    for seeds in runs[:PLOTTED]:
        for run in (run for run in seeds.results[:SEEDS] if run.chosen_step):
            with leaving_out_damage():
                curves[seeds.name].append(store.load(run.id, "curves", CURVES))
    if curves:
        chapter.curves = Picture(png(curves_figure(curves)), "A line for each seed, up to three.")

    names = {run.id: f"{seeds.name}, seed {run.seed}" for seeds in runs for run in seeds.results}
    ranks = {id: rank for rank, id in enumerate(names)}
    for kind, heading in ((Heatmap, "Pattern similarity"), (Generation, "Drawn answers")):
        made = [item for item in summaries if isinstance(item, kind) and item.run in names]
        made.sort(key=lambda summary: ranks[summary.run])
        if made[PLOTTED:]:
            chapter.remarks.append(f"{heading}: the best {PLOTTED} of {len(made):,} on validation.")
        for summary in made[:PLOTTED]:
            with leaving_out_damage():
                chapter.pictures[heading].append(_made_picture(store, summary, names[summary.run]))
    for run in (seeds.first for seeds in runs[:PICTURED]):
        heading = f"Mistakes of {names[run.id]} (green: the answer; red: its choice)"
        try:
            chapter.pictures[heading] = list(mistakes(store, run, MISTAKES))
        except UserError as error:
            chapter.remarks.append(f"The mistakes of run {run.id} cannot be shown. {error}")
    return chapter


def _made_picture(store: Store, made: Summary, name: str) -> Picture:
    if isinstance(made, Heatmap):
        figure = similarity_figure(made, store.load(made.id, "patterns"))
        return Picture(png(figure), f"{name}. The class: {made.rules}.")
    return Picture(png(draw_answers(store.load_all(made.id))), f"{name}. {made}")

"""`rpmbench report`: a store as one HTML file, which needs nothing beside it."""

import base64
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean

import jinja2
from matplotlib.figure import Figure
from PIL import Image

from ..api.plugin import PathLike
from ..console import bar
from ..errors import UserError
from ..reporting.filters import Filters, Patterns
from ..reporting.gallery import mistakes
from ..reporting.layout import Panel
from ..reporting.measures import METRICS
from ..reporting.pictures import draw_answers
from ..reporting.plots import curves_figure, similarity_figure
from ..reporting.seed_groups import gather, task_label
from ..store.store import DEFAULT, Store, leaving_out_damage
from ..store.summaries import Generation, Heatmap, Result, Summary
from .output import out_file, writing
from .table import tabulated

# Tables hold every result. Pictures are limited, for each task, so that the page stays light.
PLOTTED, SEEDS, PICTURED, MISTAKES = 12, 3, 3, 4


@dataclass(frozen=True)
class Picture:
    address: str  # the image itself, as a data URL
    caption: str


@dataclass
class Chapter:
    """One task."""

    title: str
    rules: list[Panel]
    curves: Picture | None = None
    pictures: dict[str, list[Picture]] = field(default_factory=lambda: defaultdict(list))
    remarks: list[str] = field(default_factory=list)


def report(
    *,
    out: PathLike,
    store: PathLike = DEFAULT,
    solver: Patterns = None,
    objective: Patterns = None,
    task: Patterns = None,
    preset: Patterns = None,
    data: Patterns = None,
) -> Path:
    """Heatmaps and drawn answers appear for the runs that `heatmap` and `generate` were run on."""
    file, opened = out_file(out, ".html"), Store(store)
    summaries = opened.summaries()
    results = Filters(solver, objective, task, preset, data).choose(summaries)
    if not results:
        raise UserError(f"No results in {opened.path} match.")
    tables = [
        panel for metric in METRICS for panel in tabulated(results, summaries, metric).panels()
    ]
    by_task: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_task[task_label(result)].append(result)
    chapters = []
    with bar("report") as progress:
        for title, own in sorted(by_task.items()):
            chapters.append(_chapter(opened, title, own, summaries))
            progress.update(len(chapters) / len(by_task))

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("rpmbench.reporting", "."), autoescape=True
    )
    page = pages.get_template("report.html").render(
        count=len(results), tables=tables, chapters=chapters
    )
    with writing(file) as content:
        content.write(page.encode(errors="replace"))  # a path's name need not be Unicode
    return file


def _chapter(
    store: Store, title: str, results: list[Result], summaries: Sequence[Summary]
) -> Chapter:
    rules = tabulated(results, summaries, by="rule")
    for at, row in enumerate(rules):  # the chapter's title already names the task
        rules[at] = replace(row, task="")
    chapter = Chapter(title, rules.panels())
    runs = gather(result for result in results if not result.is_evaluation)
    runs.sort(key=lambda seeds: -fmean(result.val_accuracy for result in seeds.results))
    if runs[PLOTTED:]:
        chapter.remarks.append(
            f"Curves are for the best {PLOTTED} of {len(runs):,} experiments on validation."
        )
    curves = defaultdict(list)
    for experiment in runs[:PLOTTED]:
        for run in (run for run in experiment.results[:SEEDS] if run.chosen_step):
            with leaving_out_damage():
                curves[experiment.name].append(
                    store.load(run.id, "curves", ["seconds", "val_accuracy", "loss_choice"])
                )
    if curves:
        chapter.curves = Picture(
            _address(curves_figure(curves)), "A line for each seed, up to three."
        )

    names = {run.id: f"{seeds.name}, seed {run.seed}" for seeds in runs for run in seeds.results}
    ranks = {id: rank for rank, id in enumerate(names)}
    for kind, heading in ((Heatmap, "Pattern similarity"), (Generation, "Drawn answers")):
        made = [
            summary for summary in summaries if isinstance(summary, kind) and summary.run in names
        ]
        made.sort(key=lambda summary: ranks[summary.run])
        if made[PLOTTED:]:
            chapter.remarks.append(f"{heading}: the best {PLOTTED} of {len(made):,} on validation.")
        for summary in made[:PLOTTED]:
            with leaving_out_damage():
                chapter.pictures[heading].append(_made_picture(store, summary, names[summary.run]))
    for experiment in runs[:PICTURED]:
        run = experiment.first
        try:
            wrong = [
                Picture(_address(mistake.picture), mistake.caption)
                for mistake in mistakes(store, run, MISTAKES)
            ]
            heading = f"Mistakes of {names[run.id]} (green: the answer; red: its choice)"
            chapter.pictures[heading] = wrong
        except UserError as error:
            chapter.remarks.append(f"The mistakes of run {run.id} cannot be shown. {error}")
    return chapter


def _made_picture(store: Store, made: Summary, name: str) -> Picture:
    if isinstance(made, Heatmap):
        figure = similarity_figure(made, store.load(made.id, "patterns"))
        return Picture(_address(figure), f"{name}. The class: {made.rules}.")
    groups = {group: store.load(made.id, group) for group in store.groups(made.id)}
    return Picture(_address(draw_answers(groups)), f"{name}. {made}")


def _address(picture: Figure | Image.Image) -> str:
    file = io.BytesIO()
    if isinstance(picture, Figure):
        picture.savefig(file, format="png", dpi=110)
    else:
        picture.save(file, "png", compress_level=3)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"

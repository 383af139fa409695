"""A table in each of its formats: a row for each figure for programs, and panels for people."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import fields
from itertools import batched
from textwrap import fill

lazy from tabulate import tabulate

from . import text
from .layout import Panel
from .rows import Row

WIDTH = 100  # of a terminal
LONGEST_LABEL = 24  # longer ones are wrapped
HEADER_MARGIN = 2  # which tabulate adds to each header
LATEX_WIDTH = 84  # digits of \scriptsize that fit the text of a plain article
LATEX_LINES = 52  # and lines that fit its page


def as_json(rows: Sequence[Row]) -> str:
    return json.dumps([vars(row) for row in rows], indent=2)


def as_csv(rows: Sequence[Row]) -> str:
    names = [field.name for field in fields(Row) if field.name not in ("interval", "values")]
    writer = csv.writer(out := io.StringIO(), lineterminator="\n")
    writer.writerow([*names, "low", "high"])
    for row in rows:
        cells = [*(getattr(row, name) for name in names), *(row.interval or (None, None))]
        cells = ["; ".join(cell) if isinstance(cell, list) else cell for cell in cells]
        writer.writerow(text.spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells)
    return out.getvalue().rstrip("\n")


def plain(panel: Panel) -> str:
    blocks = [
        tabulate(lines, headers, disable_numparse=True)
        for headers, *lines in _blocks(panel, WIDTH, HEADER_MARGIN)
    ]
    caption, *notes = map(text.printable, [panel.caption, *panel.footnotes])
    footer = "\n".join(fill(note, WIDTH, subsequent_indent="    ") for note in notes)
    return "\n\n".join(filter(None, [fill(caption, WIDTH), *blocks, footer]))


def _blocks(panel: Panel, room: int, margin: int = 0) -> Iterator[list[list[str]]]:
    """Tables of wrapped text that fit `room`, each with the labels and some of the figures."""
    labels, rows = range(panel.labels), [panel.headers, *panel.lines]
    widths = [max(map(len, column)) for column in zip(*panel.lines, strict=True)]
    for at, header in enumerate(panel.headers):
        longest_word = max(map(len, header.replace("-", "- ").split()))
        header_width = max(longest_word, min(len(header), widths[at]))
        widths[at] = min(max(widths[at], header_width + margin), LONGEST_LABEL)

    def fit(*columns: int) -> bool:
        return sum(widths[at] + 2 for at in (*labels, *columns)) - 2 <= room

    def wrapped(row: list[str], at: int) -> str:
        cell, width = text.printable(row[at]), widths[at] - (margin if row is rows[0] else 0)
        return fill(cell, width) if len(cell) > width else cell

    first, *others = figures = range(panel.labels, len(widths))
    while not all(map(fit, figures)):
        widths[max(labels, key=widths.__getitem__)] -= 1
    blocks = [[first]]
    for at in others:
        if fit(*blocks[-1], at):
            blocks[-1].append(at)
        else:
            blocks.append([at])
    for block in blocks:
        filled = (row for row in rows if any(row[at] for at in block))
        yield [[wrapped(row, at) for at in (*labels, *block)] for row in filled]


def markdown(panel: Panel) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(text.markdown, cells))} |"

    table = [line(panel.headers), "|---" * len(panel.headers) + "|", *map(line, panel.lines)]
    caption, *notes = map(text.markdown, [panel.caption, *panel.footnotes])
    return "\n\n".join([caption, "\n".join(table), *notes])


def latex(panel: Panel) -> str:
    """As one float for each page. A longtable would not work in a two-column paper."""
    style = r"\scriptsize\setlength{\tabcolsep}{4pt}\centering"
    caption = rf"\caption{{{text.latex(panel.caption)}}}"
    notes = [
        ([rf"\raggedright {text.latex(note)}\par"], len(note) // WIDTH + 1)
        for note in panel.footnotes
    ]
    pages: list[list[str]] = [[]]
    filled = 0
    for block, height in [*_tabulars(panel), *notes]:
        if filled and filled + height > LATEX_LINES:
            pages.append([])
            filled = 0
        pages[-1] += block
        filled += height
    out = [r"% Needs \usepackage{booktabs}"]
    for page in pages:
        captions = [caption] if r"\toprule" in page else []  # a float may hold only notes
        out += [r"\begin{table}[htbp]", style, *captions, *page, r"\end{table}"]
    return "\n".join(out)


def _tabulars(panel: Panel) -> Iterator[tuple[list[str], int]]:
    """The source of each, and its height in lines."""
    for block in _blocks(panel, LATEX_WIDTH):
        (head, rise), *body = map(_latex_line, block)
        at_once = max(1, (LATEX_LINES - rise) // max(height for _, height in body))
        start = [rf"\begin{{tabular}}{{{'l' * len(block[0])}}}", r"\toprule", head, r"\midrule"]
        end = [r"\bottomrule", r"\end{tabular}", r"\par\medskip"]
        for lines in batched(body, at_once, strict=False):
            sources, heights = zip(*lines, strict=True)
            yield [*start, *sources, *end], rise + sum(heights) + 2


def _latex_line(cells: list[str]) -> tuple[str, int]:
    wrapped = [[*map(text.latex, cell.split("\n"))] for cell in cells]
    stacks = (rf"\shortstack[l]{{{r'\\'.join(cell)}}}" if cell[1:] else cell[0] for cell in wrapped)
    return " & ".join(stacks) + r" \\", max(map(len, wrapped))


FOR_PEOPLE = {"plain": plain, "markdown": markdown, "latex": latex}
FOR_PROGRAMS = {"csv": as_csv, "json": as_json}

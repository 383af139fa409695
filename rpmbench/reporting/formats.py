"""A table in each of its formats: a row for each figure for programs, and panels for people."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from textwrap import fill, wrap

from . import text
from .layout import Panel
from .rows import Row

WIDTH = 100  # of a terminal
LONGEST_LABEL = 24  # longer ones are wrapped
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
        writer.writerow(
            [text.spreadsheet(cell) if isinstance(cell, str) else cell for cell in cells]
        )
    return out.getvalue().rstrip("\n")


def plain(panel: Panel) -> str:
    """In as many blocks as it takes to fit the terminal."""
    widths, blocks = _widths(panel, WIDTH), []
    for columns in _blocks(widths, panel.labels, WIDTH):
        headers, lines = panel.part(columns)
        own = [widths[at] for at in (*range(panel.labels), *columns)]
        rule = ["-" * width for width in own]
        blocks.append("\n".join(_set(line, own) for line in (headers, rule, *lines)))
    notes = "\n".join(
        fill(text.printable(note), WIDTH, subsequent_indent="    ") for note in panel.footnotes
    )
    return "\n\n".join(filter(None, [fill(text.printable(panel.caption), WIDTH), *blocks, notes]))


def _widths(panel: Panel, room: int) -> list[int]:
    """Of each column, such that the labels leave room for one of figures."""
    widths = [max(map(len, column)) for column in zip(*panel.lines, strict=True)]
    for at, header in enumerate(panel.headers):
        longest_word = max(map(len, header.replace("-", "- ").split()))
        widths[at] = min(max(widths[at], longest_word), LONGEST_LABEL)
    while sum(widths[: panel.labels]) + 2 * panel.labels > room - max(widths[panel.labels :]):
        widths[max(range(panel.labels), key=widths.__getitem__)] -= 1
    return widths


def _blocks(widths: list[int], labels: int, room: int) -> Iterator[list[int]]:
    block: list[int] = []
    for at in range(labels, len(widths)):
        if block and sum(widths[column] + 2 for column in (*range(labels), *block, at)) - 2 > room:
            yield block
            block = []
        block.append(at)
    yield block


def _wrapped(cells: list[str], widths: list[int]) -> list[list[str]]:
    pairs = zip(map(text.printable, cells), widths, strict=True)
    return [[cell] if len(cell) <= width else wrap(cell, width) for cell, width in pairs]


def _set(cells: list[str], widths: list[int]) -> str:
    """tabulate would take seconds over the lines of a large store."""
    wrapped = _wrapped(cells, widths)
    return "\n".join(
        "  ".join(
            (own[at] if at < len(own) else "").ljust(width)
            for own, width in zip(wrapped, widths, strict=True)
        ).rstrip()
        for at in range(max(map(len, wrapped)))
    )


def markdown(panel: Panel) -> str:
    def line(cells: list[str]) -> str:
        return f"| {' | '.join(map(text.markdown, cells))} |"

    table = [line(panel.headers), "|---" * len(panel.headers) + "|", *map(line, panel.lines)]
    caption, *notes = map(text.markdown, [panel.caption, *panel.footnotes])
    return "\n\n".join([caption, "\n".join(table), *notes])


def latex(panel: Panel) -> str:
    """In as many blocks as it takes to fit across a page, and floats to fit down one."""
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
    widths = _widths(panel, LATEX_WIDTH)
    for columns in _blocks(widths, panel.labels, LATEX_WIDTH):
        headers, lines = panel.part(columns)
        own = [widths[at] for at in (*range(panel.labels), *columns)]
        (head, rise), *body = (_latex_line(line, own) for line in (headers, *lines))
        at_once = max(1, (LATEX_LINES - rise) // max(height for _, height in body))
        start = rf"\begin{{tabular}}{{{'l' * len(own)}}}"
        for first in range(0, len(body), at_once):
            sources, heights = zip(*body[first:][:at_once], strict=True)
            end = [r"\bottomrule", r"\end{tabular}", r"\par\medskip"]
            yield [start, r"\toprule", head, r"\midrule", *sources, *end], rise + sum(heights) + 2


def _latex_line(cells: list[str], widths: list[int]) -> tuple[str, int]:
    wrapped = [[*map(text.latex, parts)] for parts in _wrapped(cells, widths)]
    stacks = (
        r"\shortstack[l]{" + r"\\".join(parts) + "}" if parts[1:] else parts[0] for parts in wrapped
    )
    return " & ".join(stacks) + r" \\", max(map(len, wrapped))


FOR_PEOPLE: dict[str, Callable[[Panel], str]] = {
    "plain": plain,
    "markdown": markdown,
    "latex": latex,
}
FOR_PROGRAMS: dict[str, Callable[[Sequence[Row]], str]] = {"csv": as_csv, "json": as_json}

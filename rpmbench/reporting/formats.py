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
LATEX_COLUMNS = 4  # of figures, which is what fits across a page
LATEX_LINES = 45  # and down one


def as_json(rows: Sequence[Row]) -> str:
    return json.dumps([vars(row) for row in rows], indent=2)


def as_csv(rows: Sequence[Row]) -> str:
    names = [one.name for one in fields(Row) if one.name not in ("interval", "values")]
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
    cells = list(zip(*panel.lines, strict=True))
    widths = [max(map(len, column)) for column in cells]
    for at, header in enumerate(panel.headers):
        longest_word = max(map(len, header.replace("-", "- ").split()))
        widths[at] = min(max(widths[at], longest_word), LONGEST_LABEL)
    while sum(widths[: panel.labels]) + 2 * panel.labels > WIDTH - LONGEST_LABEL:
        widths[max(range(panel.labels), key=widths.__getitem__)] -= 1

    blocks = []
    for columns in _blocks(widths, panel.labels):
        headers, lines = panel.part(columns)
        own = [widths[at] for at in (*range(panel.labels), *columns)]
        rule = ["-" * width for width in own]
        blocks.append("\n".join(_set(line, own) for line in (headers, rule, *lines)))
    notes = "\n".join(
        fill(text.printable(one), WIDTH, subsequent_indent="    ") for one in panel.footnotes
    )
    return "\n\n".join(filter(None, [fill(text.printable(panel.caption), WIDTH), *blocks, notes]))


def _blocks(widths: list[int], labels: int) -> Iterator[list[int]]:
    block: list[int] = []
    for at in range(labels, len(widths)):
        if block and sum(widths[one] + 2 for one in (*range(labels), *block, at)) - 2 > WIDTH:
            yield block
            block = []
        block.append(at)
    yield block


def _set(cells: list[str], widths: list[int]) -> str:
    """tabulate would take seconds over the lines of a large store."""
    cells = list(map(text.printable, cells))
    wrapped = [
        [cell] if len(cell) <= width else wrap(cell, width)
        for cell, width in zip(cells, widths, strict=True)
    ]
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
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    def stacked(header: str) -> str:
        return r"\shortstack{" + r"\\".join(map(text.latex, wrap(header, 16))) + "}"

    def pages() -> Iterator[list[str]]:
        page: list[str] = []
        for start in range(panel.labels, len(panel.headers), LATEX_COLUMNS):
            columns = range(start, min(start + LATEX_COLUMNS, len(panel.headers)))
            headers, lines = panel.part(columns)
            for first in range(0, len(lines), LATEX_LINES):
                block = [
                    rf"\begin{{tabular}}{{{'l' * panel.labels}{'c' * len(columns)}}}",
                    *(r"\toprule", line([*map(stacked, headers)]), r"\midrule"),
                    *(line([*map(text.latex, own)]) for own in lines[first:][:LATEX_LINES]),
                    *(r"\bottomrule", r"\end{tabular}", r"\par\medskip"),
                ]
                if page and len(page) + len(block) > LATEX_LINES:
                    yield page
                    page = []
                page += block
        yield [*page, r"\raggedright", *(rf"{text.latex(one)}\par" for one in panel.footnotes)]

    out = [r"% Needs \usepackage{booktabs}"]
    for page in pages():  # a float cannot break, and would run off the paper
        caption = rf"\caption{{{text.latex(panel.caption)}}}"
        out += [r"\begin{table}[htbp]", r"\centering\scriptsize", caption, *page, r"\end{table}"]
    return "\n".join(out)


FOR_PEOPLE: dict[str, Callable[[Panel], str]] = {
    "plain": plain,
    "markdown": markdown,
    "latex": latex,
}
FOR_PROGRAMS: dict[str, Callable[[Sequence[Row]], str]] = {"csv": as_csv, "json": as_json}

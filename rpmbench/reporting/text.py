"""Keeping names from plugins and users as text, in each format."""

import re

_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # or it would be an argument of the line break before it
    "*": "{*}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "†": r"\dag{}",
    "→": r"$\to$",
}
_ACCENTED = "àáâãäåæçèéêëìíîïñòóôõöøùúûüýÿß"  # which pdflatex sets with no further package


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would act on."""
    words = " ".join(text.split())
    return words if words.isprintable() else "".join(c if c.isprintable() else "?" for c in words)


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_|<>\[\]&~$])", r"\\\1", printable(text))


def latex(text: str) -> str:
    def spelt(mark: str) -> str:
        known = mark.isascii() or mark.lower() in _ACCENTED
        return _LATEX.get(mark, mark if known else f"U+{ord(mark):04X}")

    return "".join(map(spelt, printable(text)))


def spreadsheet(text: str) -> str:
    """A cell that starts with one of these would be run as a formula."""
    text = printable(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text

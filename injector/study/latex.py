"""The tables for LaTeX. They compile with every engine, whatever the models and the steps are called."""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from yoloinject.study.summary import Summary
from yoloinject.study.tables import TICK, ReportTable, alarm, remarks, tables
from yoloinject.templates import render

SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`'"},  # at the start of a row, [ and * would belong to the \\ before it
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "λ": r"$\lambda$",
    "±": r"$\pm$",
    TICK: r"\checkmark{}",
}
GREEK = re.compile(r"GREEK SMALL LETTER (?!OMICRON)([A-Z]+)")  # LaTeX has no \omicron
ALIGNMENTS = {"name": "l", "step": "c", "number": "r", "difference": "r", "verdict": "l"}


def as_latex(summary: Summary) -> str:
    escaped = [_escaped(table) for table in tables(summary)]
    texts = "".join(cell for table in escaped for row in (table.headers, *table.rows) for cell in row)
    return render(
        "report/tables.tex",
        alarm=latex_text(alarm(summary)),
        remarks=remarks(summary),
        tables=escaped,
        alignments=ALIGNMENTS,
        has_other_letters=not texts.isascii(),
    )


def latex_text(text: str) -> str:
    parts = []
    for is_chinese, letters in groupby(text, key=_is_chinese):
        run = "".join(letters)
        parts.append(rf"\chinesetext{{{run}}}{{{_codes(run)}}}" if is_chinese else "".join(map(_letter, run)))
    return re.sub("-(?=-)", "-{}", "".join(parts))


def _is_chinese(letter: str) -> bool:
    """Count only what pdfLaTeX's font for simplified Chinese has."""
    return unicodedata.east_asian_width(letter) in ("W", "F") and bool(letter.encode("gb2312", errors="ignore"))


def _letter(letter: str) -> str:
    if letter in SIGNS or letter.isascii():
        return SIGNS.get(letter, letter)
    if greek := GREEK.fullmatch(unicodedata.name(letter, "")):
        return f"$\\{greek[1].lower()}$"
    return rf"\otherletter{{{letter}}}{{{_codes(letter)}}}"


def _codes(text: str) -> str:
    return " ".join(f"U+{ord(letter):04X}" for letter in text)


def _cell(text: str, kind: str) -> str:
    if kind not in ("number", "difference"):
        return latex_text(text)
    estimate, _, interval = latex_text(text).replace("-", "$-$").partition(" (")
    return rf"\withinterval{{{estimate}}}{{({interval}}}" if interval else estimate


def _escaped(table: ReportTable) -> ReportTable:
    return replace(
        table,
        title=latex_text(table.title),
        headers=[latex_text(header) for header in table.headers],
        rows=[list(map(_cell, row, table.columns)) for row in table.rows],
        caption=latex_text(table.caption),
    )

"""The tables for a terminal, a spreadsheet, and Markdown. Names stay text in each."""

import csv
import io
import re
from dataclasses import asdict, astuple, replace
from itertools import compress

from tabulate import tabulate

from yoloinject.console import printable
from yoloinject.study.paper import references
from yoloinject.study.summary import Summary
from yoloinject.study.tables import TICK, ReportTable, alarm, mark, remarks, tables
from yoloinject.study.welch import Difference

CSV_HEADERS = ("model", "group", "measure", "runs", "value", "sd", "difference", "low", "high", "verdict")
ALIGNMENTS = {"name": "left", "step": "center", "number": "right", "difference": "right", "verdict": "left"}


def as_terminal(summary: Summary, width: int = 200, encoding: str = "utf-8") -> str:
    # A Chinese console has no ✓, but has the sign that Chinese papers use.
    tick = next(sign for sign in (TICK, "√", "x") if sign.encode(encoding, errors="ignore"))
    parts = [alarm(summary)]
    for table in tables(summary, tick):
        parts += [table.title, *_fitted(table, width), table.caption]
    return "\n\n".join(filter(None, [*parts, "\n".join(remarks(summary))]))


def as_markdown(summary: Summary) -> str:
    parts = [f"**{markdown_text(alarm(summary))}**"] if summary.not_learnt else []
    for table in tables(summary):
        headers, *rows = ([markdown_text(cell) for cell in row] for row in (table.headers, *table.rows))
        grid = _lay_out(replace(table, headers=headers, rows=rows), "pipe")
        parts += [f"**{table.title}**", grid, markdown_text(table.caption)]
    listed = "".join(f"- {_list_item(note)}\n" for note in remarks(summary))
    return "\n\n".join(filter(None, [*parts, listed]))


def paper_as_csv(summary: Summary) -> str:
    """Give the first table with unrounded numbers, and each end of an interval in a column of its own."""
    steps, compared_with = summary.layout.steps, references(summary.layout)
    text = io.StringIO()
    writer = csv.writer(text)
    ends = [f"vs {reference}{end}" for reference in compared_with for end in ("", ": low", ": high", ": verdict")]
    headers = ["Model", *map(spreadsheet_text, steps), *summary.figures(summary.rows[0]), *ends, "Folder"]
    writer.writerow(["Warning", *headers] if summary.not_learnt else headers)
    for row in summary.rows:
        marks = [mark(row, step) for step in steps]
        changes = [cell for reference in compared_with for cell in _cells(row.differences.get(reference))]
        folder = printable(f"runs/{row.model}") if row.model else "cannot be built"
        cells = [spreadsheet_text(row.label), *marks, *summary.figures(row).values(), *changes, folder]
        writer.writerow([alarm(summary), *cells] if summary.not_learnt else cells)
    return text.getvalue()


def as_csv(summary: Summary) -> str:
    """Give one row for each model and measure, with unrounded numbers."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(CSV_HEADERS)
    for result in summary.results:
        name = spreadsheet_text(result.name)
        for measure, score in result.scores.items():
            change = _cells(score.difference)
            label = spreadsheet_text(measure.label)
            writer.writerow([name, measure.group, label, len(score.values), score.mean, score.sd, *change])
        if result.cost:
            for label, value in {**asdict(result.cost), "fps": result.cost.fps}.items():
                writer.writerow([name, "cost", label, None, value, *[None] * 5])
    return text.getvalue()


def spreadsheet_text(text: str) -> str:
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text)


def _list_item(text: str) -> str:
    """A note that starts with a row's label, such as `+ P2`, must not start a list of its own."""
    return re.sub(r"^[+#-]", r"\\\g<0>", markdown_text(text))


def _cells(change: Difference | None) -> tuple[object, ...]:
    return astuple(change) if change else (None,) * 4


def _fitted(table: ReportTable, width: int) -> list[str]:
    """Lay a table out. Where its lines would wrap, its differences go below the rest."""
    whole = _lay_out(table, "simple")
    if "difference" not in table.columns or len(whole.splitlines()[1]) <= width:
        return [whole]
    return [_lay_out(_only(table, kinds), "simple") for kinds in ({"name", "step", "number"}, {"name", "difference"})]


def _only(table: ReportTable, kinds: set[str]) -> ReportTable:
    kept = [kind in kinds for kind in table.columns]
    headers, *rows = (list(compress(row, kept)) for row in (table.headers, *table.rows))
    return ReportTable(table.title, headers, rows, list(compress(table.columns, kept)))


def _lay_out(table: ReportTable, style: str) -> str:
    alignment = [ALIGNMENTS[kind] for kind in table.columns]
    return tabulate(table.rows, table.headers, style, disable_numparse=True, colalign=alignment)

"""The tables for a terminal, a spreadsheet, Markdown and LaTeX. Names stay text in each."""

import csv
import io
import re
from dataclasses import asdict, astuple

from tabulate import tabulate

from yoloinject.study.summary import Summary
from yoloinject.study.tables import ReportTable, cost_notes, failure_notes, notes, printable, tables, warnings
from yoloinject.templates import render

CSV_HEADERS = ("model", "group", "measure", "runs", "value", "sd", "difference", "low", "high", "verdict")
LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*`'"},  # at the start of a row, [ and * would belong to the \\ before it
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def as_terminal(summary: Summary) -> str:
    parts = [f"{table.title}\n\n{_lay_out(table, 'simple')}" for table in tables(summary)]
    return "\n\n".join(filter(None, [*parts, "\n".join(_remarks(summary))]))


def as_markdown(summary: Summary) -> str:
    parts = []
    for table in tables(summary):
        headers, *rows = ([markdown_text(cell) for cell in row] for row in (table.headers, *table.rows))
        parts.append(f"**{table.title}**\n\n{_lay_out(ReportTable(table.title, headers, rows), 'pipe')}")
    remarks = "".join(f"- {markdown_text(note)}\n" for note in _remarks(summary))
    return "\n\n".join([*parts, remarks])


def as_latex(summary: Summary) -> str:
    return render("report/tables.tex", remarks=_remarks(summary), tables=[_for_latex(each) for each in tables(summary)])


def as_csv(summary: Summary) -> str:
    """Give one row for each model and measure, with unrounded numbers."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(CSV_HEADERS)
    for result in summary.results:
        name = spreadsheet_text(result.name)
        for measure, score in result.scores.items():
            change = astuple(score.difference) if score.difference else [None] * 4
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


def latex_text(text: str) -> str:
    return re.sub("-(?=-)", "-{}", text.translate(LATEX))


def _remarks(summary: Summary) -> list[str]:
    return [*warnings(summary), *notes(summary), *cost_notes(summary), *failure_notes(summary)]


def _lay_out(table: ReportTable, style: str) -> str:
    alignment = ["right" if numeric else "left" for numeric in table.numeric]
    return tabulate(table.rows, table.headers, style, disable_numparse=True, colalign=alignment)


def _for_latex(table: ReportTable) -> ReportTable:
    def cell(text: str, numeric: bool) -> str:
        return latex_text(text).replace("-", "$-$") if numeric else latex_text(text)

    rows = [list(map(cell, row, table.numeric)) for row in table.rows]
    return ReportTable(latex_text(table.title), [latex_text(header) for header in table.headers], rows)

"""What `compare` returns."""

import html
from dataclasses import dataclass
from pathlib import Path

from yoloinject.study import formats, tables
from yoloinject.study.summary import Summary
from yoloinject.tables import ShownAsTable, Table


@dataclass(frozen=True, repr=False)
class Comparison(ShownAsTable):
    summary: Summary  # each model's scores and cost, the failed runs, and the notes
    page: Path  # report.html, with the other reports beside it

    @property
    def ok(self) -> bool:
        """Tell whether no run failed."""
        return not self.summary.failures

    def table(self) -> Table:
        if not self.summary.measures:
            return Table(["No run has a score"], [[note] for note in tables.failure_notes(self.summary)])
        paper = tables.paper(self.summary)
        numbers = [header for header, kind in zip(paper.headers, paper.columns, strict=True) if kind != "name"]
        return Table(paper.headers, paper.rows, right=numbers)

    def _repr_html_(self) -> str:
        summary = self.summary
        caption = [tables.paper(summary).caption, *tables.failure_notes(summary)] if summary.measures else []
        below = "<br>".join(map(html.escape, [*caption, *tables.warnings(summary)]))
        above = f"<p><b>{html.escape(tables.alarm(summary))}</b></p>" if summary.not_learnt else ""
        return f"{above}{super()._repr_html_()}<p>{below}</p>"

    def __repr__(self) -> str:
        return formats.as_terminal(self.summary)

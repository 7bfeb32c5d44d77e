"""What `compare` returns."""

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
        verdicts = tables.verdicts(self.summary)
        return Table(verdicts.headers, verdicts.rows, right=verdicts.headers[1:-1])

    def __repr__(self) -> str:
        return formats.as_terminal(self.summary)

"""Write every report into the study folder."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path

from yoloinject.study import formats, latex, tables
from yoloinject.study.folder import Study
from yoloinject.study.heatmaps import kept_heatmap
from yoloinject.study.plots import plots
from yoloinject.study.summary import Summary
from yoloinject.templates import render


def write_reports(study: Study, summary: Summary, diagrams: Mapping[str, str] | None = None) -> Path:
    """Return the path of the page. `diagrams` has the SVG of each model that could be drawn, by its name."""
    figures = plots(summary) | {f"model-{name}": drawing for name, drawing in (diagrams or {}).items()}
    for name in ("differences", "latency", "curves", *(f"model-{name}" for name in study.models)):
        (study.folder / "plots" / f"{name}.svg").unlink(missing_ok=True)
    for name, drawing in figures.items():
        study.write(f"plots/{name}.svg", drawing.encode())
    study.write("report.json", as_json(summary).encode())
    for name, text in (("table.csv", formats.paper_as_csv(summary)), ("report.csv", formats.as_csv(summary))):
        study.write(name, text.encode("utf-8-sig"))  # Excel needs the mark to read UTF-8
    study.write("report.md", formats.as_markdown(summary).encode())
    study.write("report.tex", latex.as_latex(summary).encode())
    return study.write("report.html", as_page(summary, figures, kept_heatmap(study, summary)).encode(errors="replace"))


def as_json(summary: Summary) -> str:
    return json.dumps(summary.as_json(), indent=2) + "\n"


def as_page(summary: Summary, figures: Mapping[str, str], heatmap: bytes | None = None) -> str:
    return render(
        "report/page.html",
        summary=summary,
        alarm=tables.alarm(summary),
        paper=tables.paper(summary) if summary.measures else None,
        verdicts=tables.verdicts(summary) if summary.measures else None,
        accuracy=tables.accuracy(summary),
        classes=tables.classes(summary),
        costs=tables.costs(summary),
        details=[tables.every_difference(result) for result in summary.results[1:] if result.runs],
        notes=list(tables.notes(summary)),
        cost_notes=list(tables.cost_notes(summary)),
        warnings=tables.warnings(summary),
        failures=tables.failure_notes(summary),
        figures=figures,
        heatmap=base64.b64encode(heatmap or b"").decode(),
        narrow_figures=plots(summary, narrow=True),
    )

"""Lay out what a model costs, beside its base."""

from collections.abc import Iterator, Mapping
from typing import Any

from yoloinject.check.case import Settings, Subject
from yoloinject.console import table

Cost = Mapping[str, Any]

UNMEASURED = "not measured"


def cost_lines(subject: Subject, cost: Cost, base: Cost | None, settings: Settings) -> Iterator[str]:
    if "rows" in cost:
        yield _layers(subject, cost)
        yield ""
        yield _totals(subject, cost, base, settings)
        yield f"At imgsz={settings.size}. GFLOPs count convolutions and matrix products, attention's too."
    if cost.get("summary_error"):
        yield f"ultralytics' own summary will show no GFLOPs: it hides {cost['summary_error']}."
    elif cost.get("summary_gflops") and cost["gflops"] and abs(cost["summary_gflops"] / cost["gflops"] - 1) > 0.05:
        yield f"ultralytics' own summary will show {cost['summary_gflops']:.1f} GFLOPs, scaled up from a small input."
    for error in dict.fromkeys([*cost["errors"], *(base["errors"] if base else ())]):
        yield f"Measuring raised {error}."


def _layers(subject: Subject, cost: Cost) -> str:
    lines = [
        (
            row.index,
            row.module,
            "×".join(map(str, measured["shape"] or ())),
            f"{measured['parameters']:,}",
            _figure(measured["gflops"], ".3f"),
        )
        for row, measured in zip(subject.model.document.rows, cost["rows"], strict=False)
    ]
    return table(lines, ("row", "module", "output", "parameters", "GFLOPs"), right=("row", "parameters", "GFLOPs"))


def _totals(subject: Subject, cost: Cost, base: Cost | None, settings: Settings) -> str:
    threads = f"{cost['threads']} thread{'s' * (cost['threads'] > 1)}"
    figures = (
        ("parameters", "parameters", ","),
        ("gflops", "GFLOPs", ".2f"),
        ("latency_ms", f"latency, ms (fused, CPU, {threads})", ".1f"),
        ("training_memory_mb", f"training memory, MB (batch {settings.batch})", ",.0f"),
    )
    lines = []
    for key, label, form in figures:
        ours, theirs = cost[key], base.get(key) if base else None
        change = f"{ours / theirs - 1:+.1%}" if ours and theirs else ""
        lines.append([label, _figure(ours, form), *([_figure(theirs, form), change] if base else [])])
    headers = [subject.model.name, *([subject.base.name, "change"] if base and subject.base else [])]
    return table(lines, ["", *headers], right=headers)


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return UNMEASURED
    return f"<{0.001:{form}}" if 0 < value < 0.0005 and form == ".3f" else format(value, form)

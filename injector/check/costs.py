"""Lay out what a model costs, beside its base."""

from collections.abc import Iterator
from typing import Literal

from yoloinject.check.case import Settings, Subject
from yoloinject.probes.messages.trials import ModelCost
from yoloinject.tables import Table

Total = Literal["parameters", "gflops", "latency_ms", "training_memory_mb"]

UNMEASURED = "not measured"


def cost_lines(subject: Subject, cost: ModelCost, base: ModelCost | None, settings: Settings) -> Iterator[str]:
    if cost["rows"]:
        yield str(_layers(subject, cost))
        yield ""
        yield str(_totals(subject, cost, base, settings))
        yield f"At imgsz={settings.size}. GFLOPs count convolutions and matrix products, attention's too."
    if cost["summary_error"]:
        yield f"ultralytics' own summary will show no GFLOPs: it hides {cost['summary_error']}."
    elif cost["summary_gflops"] and cost["gflops"] and abs(cost["summary_gflops"] / cost["gflops"] - 1) > 0.05:
        yield f"ultralytics' own summary will show {cost['summary_gflops']:.1f} GFLOPs, scaled up from a small input."
    for error in dict.fromkeys([*cost["errors"], *(base["errors"] if base else ())]):
        yield f"Measuring raised {error}."


def _layers(subject: Subject, cost: ModelCost) -> Table:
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
    return Table(("row", "module", "output", "parameters", "GFLOPs"), lines, right=("row", "parameters", "GFLOPs"))


def _totals(subject: Subject, cost: ModelCost, base: ModelCost | None, settings: Settings) -> Table:
    threads = "1 thread" if cost["threads"] == 1 else f"{cost['threads']} threads"
    figures: dict[Total, tuple[str, str]] = {
        "parameters": ("parameters", ","),
        "gflops": ("GFLOPs", ".2f"),
        "latency_ms": (f"latency, ms (fused, CPU, {threads})", ".1f"),
        "training_memory_mb": (f"training memory, MB (batch {settings.batch})", ",.0f"),
    }
    headers = [subject.model.name]
    if base and subject.base:
        headers += [subject.base.name, "change"]
    lines = []
    for key, (label, form) in figures.items():
        ours = cost[key]
        line = [label, _figure(ours, form)]
        if base:
            theirs = base[key]
            line += [_figure(theirs, form), f"{ours / theirs - 1:+.1%}" if ours and theirs else ""]
        lines.append(line)
    return Table(["", *headers], lines, right=headers)


def _figure(value: float | None, form: str) -> str:
    if value is None:
        return UNMEASURED
    return f"<{0.001:{form}}" if 0 < value < 0.0005 and form == ".3f" else format(value, form)

"""Apply a plan and prove it in the target's Python. If it broke something, put every file back."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoloinject.plan.apply import apply, ensure_writable, undo
from yoloinject.plan.changes import Plan
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import Probe


@dataclass(frozen=True)
class Verdict:
    failures: list[str] = field(default_factory=list)  # if there are any, the plan has been undone
    unproven: str = ""  # why the proof could not be made, or only in part


def apply_and_verify(plan: Plan, package: Path, python: Path, stock: dict[str, Any] | None) -> Verdict:
    """`stock` is a model of the checkout that must come out as it did before."""
    ensure_writable(plan.changes)
    before, old_fault = None, ""
    try:
        before = (
            run_probe(Probe[Any, Any]("verify"), {"stock": stock, "classes": []}, package, python)
            if plan.changes
            else None
        )
    except ProbeFailure as failure:
        old_fault = failure.error
    apply(plan.changes)
    rows = [
        {"key": record.key, "name": row.name, "slot": row.slot, "twin": row.twin}
        for record in plan.records
        for row in record.classes
    ]
    # Tried even where the checkout did not import: the edit may be what repairs it.
    try:
        after = run_probe(Probe[Any, Any]("verify"), {"stock": stock, "classes": rows}, package, python)
    except ProbeFailure as failure:
        if not before:
            cause = old_fault or failure.error
            return Verdict(unproven=f"{python} could not import the checkout as it was: {cause}")
        failures = [f"the checkout no longer imports: {failure.error}"]
    else:
        failures = after["failures"]
        if before and before["stock"] and after["stock"] != before["stock"]:
            failures.insert(0, f"the stock model changed: {after['stock_error'] or 'its layers differ'}")
    if failures:
        undo(plan.changes)
        return Verdict(failures)
    stock_error = after["stock_error"] and f"the stock model did not build before the edit: {after['stock_error']}"
    return Verdict(unproven=stock_error or next(iter(after["unproven"]), ""))

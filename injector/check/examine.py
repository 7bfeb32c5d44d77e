"""Check models: first from the source alone, then in two child processes that all the models share."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoloinject.check.case import Case, Settings, Subject
from yoloinject.check.failures import INCOMPLETE
from yoloinject.check.findings import Finding, Report, merged
from yoloinject.checkout.checkout import Checkout
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import Probe

__all__ = ["Settings", "Subject", "check_models"]

SECONDS_PER_MODEL = 600


def check_models(
    checkout: Checkout, subjects: Sequence[Subject], python: Path, settings: Settings | None = None
) -> list[Report]:
    """Return a report for each model. It has a fault if its `errors` are not empty."""
    settings = settings or Settings()
    with tempfile.TemporaryDirectory() as scratch:
        cases = [
            Case(checkout, subject, python, settings, Path(scratch, f"{number}.pt"))
            for number, subject in enumerate(subjects)
        ]
        for case, answer in zip(cases, _try_out(checkout, cases, python), strict=True):
            case.judge(answer)
        _reload_and_measure(checkout, [case for case in cases if case.built], python, settings)
    for case in cases:
        case.report.findings = merged(case.report.findings)
    return [case.report for case in cases]


def _try_out(checkout: Checkout, cases: Sequence[Case], python: Path) -> list[dict[str, Any]]:
    if not any(case.graph for case in cases):
        return [{} for _ in cases]
    request = {"jobs": [case.job for case in cases]}
    try:
        reply = run_probe(
            Probe[Any, Any]("trials.first"), request, checkout.package, python, SECONDS_PER_MODEL * len(cases)
        )
    except ProbeFailure as failure:
        if len(cases) > 1:  # one model has brought the process down, and the others deserve an answer
            return [_try_out(checkout, [case], python)[0] for case in cases]
        cure = "Give --python an interpreter with torch, or look for a layer that needs very much memory"
        return [{"finding": Finding("process", f"{python} gave no answer: {failure.error}", cure)}]
    if error := reply.get("import_error"):
        cure = INCOMPLETE if "nn/" in error else "Correct that, or choose another interpreter with --python"
        return [{"finding": Finding("import", f"the checkout cannot be imported: {error}", cure)}] * len(cases)
    return list(reply["models"])


def _reload_and_measure(checkout: Checkout, cases: Sequence[Case], python: Path, settings: Settings) -> None:
    saved = [case for case in cases if "save" in case.answer["passed"]]
    measured = [case for case in cases if settings.cost and case.measurable]
    configs: list[dict[str, Any]] = []
    for model in (model for case in measured for model in (case.subject.model, case.subject.base)):
        configs += [model.config] if model and model.config not in configs else []
    if not saved and not configs:
        return
    checkpoints = [str(case.saved) for case in saved]
    request = {"checkpoints": checkpoints, "configs": configs, "size": settings.size, "batch": settings.batch}
    try:
        reply = run_probe(
            Probe[Any, Any]("trials.second"), request, checkout.package, python, SECONDS_PER_MODEL * len(cases)
        )
    except ProbeFailure as failure:
        for case in cases:
            case.report.unchecked["reload and cost"] = failure.error
        return
    for case, fault in zip(saved, reply["reloads"], strict=True):
        case.judge_reload(fault)
    for case in measured:
        case.report.cost = reply["costs"][configs.index(case.subject.model.config)]
        if case.subject.base:
            case.report.base_cost = reply["costs"][configs.index(case.subject.base.config)]

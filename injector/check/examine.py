"""Check models: from their source, and in probes that all the models share."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from yoloinject.check.case import Case, Settings, Subject, unreadable_report
from yoloinject.check.failures import INCOMPLETE, MISSING_NAME
from yoloinject.check.findings import NOT_KNOWN, Finding, Report
from yoloinject.checkout.checkout import Checkout
from yoloinject.errors import Refusal
from yoloinject.probe_runner import ProbeFailure, run_probe
from yoloinject.probes.messages import Config
from yoloinject.probes.messages.trials import (
    BUILD_AND_TRY,
    EXPORT_AND_RUN,
    RELOAD_AND_COST,
    ExportJob,
    ExportOutcome,
    ExportRequest,
    ReloadRequest,
    TryRequest,
)
from yoloinject.progress import Progress, Step, ignore

__all__ = ["Settings", "Subject", "check_models"]

SECONDS_PER_MODEL = 600
SECONDS_PER_EXPORT = 1800  # finding the row of a fault takes up to eight


def check_models(
    checkout: Checkout,
    subjects: Sequence[Subject],
    python: Path,
    settings: Settings | None = None,
    progress: Progress = ignore,
) -> list[Report]:
    """Return a report for each model."""
    settings = settings or Settings()
    with tempfile.TemporaryDirectory() as scratch:
        try:
            checkout.parser  # noqa: B018 - reading it is what refuses
            cases = [
                Case(checkout, subject, python, settings, Path(scratch, f"{number}.pt"))
                for number, subject in enumerate(subjects)
            ]
        except Refusal as refusal:
            return [unreadable_report(subject, refusal) for subject in subjects]
        if cases:
            progress(Step("build", ", ".join(subject.model.name for subject in subjects)))
            _build_and_try(checkout, cases, python)
        _reload_and_measure(checkout, cases, python, settings)

    exports = [(case, format) for case in cases if case.runs_at_full_size for format in settings.formats]
    if exports:
        progress(Step("export", ", ".join(settings.formats)))
        jobs = [ExportJob(config=case.job["config"], format=format, size=settings.size) for case, format in exports]
        for (case, format), outcome in zip(exports, _export_and_run(checkout, jobs, python), strict=True):
            case.judge_export(format, outcome)
    return [case.report() for case in cases]


def _build_and_try(checkout: Checkout, cases: Sequence[Case], python: Path) -> None:
    request = TryRequest(jobs=[case.job for case in cases])
    try:
        answer = run_probe(BUILD_AND_TRY, request, checkout.package, python, SECONDS_PER_MODEL * len(cases))
    except ProbeFailure as failure:
        if len(cases) == 1:
            cure = _import_cure(failure.error)
            cases[0].judge_source_alone(Finding("process", f"{python} gave no answer: {failure.error}", cure))
        else:  # one model has brought the process down, and the others deserve an answer
            for case in cases:
                _build_and_try(checkout, [case], python)
        return
    if error := answer["import_error"]:
        cure = _import_cure(error)
        for case in cases:
            case.judge_source_alone(Finding("import", f"the checkout cannot be imported: {error}", cure))
        return
    for case, tried in zip(cases, answer["models"], strict=True):
        case.judge(tried)


def _import_cure(error: str) -> str:
    if "nn/" in error and re.search(MISSING_NAME, error):
        return INCOMPLETE
    if "No module named" in error:
        return "Install that package, or choose another Python with --python"
    return NOT_KNOWN


def _reload_and_measure(checkout: Checkout, cases: Sequence[Case], python: Path, settings: Settings) -> None:
    saved = [case for case in cases if case.results and case.results["saved"]]
    measured = [case for case in cases if settings.cost and case.runs_at_full_size]
    if not saved and not measured:
        return
    configs: list[Config] = []  # each only once, since variants share their base
    for case in measured:
        for model in (case.subject.model, case.subject.base):
            if model and model.config not in configs:
                configs.append(model.config)
    checkpoints = [str(case.saved) for case in saved]
    request = ReloadRequest(checkpoints=checkpoints, configs=configs, size=settings.size, batch=settings.batch)
    try:
        answer = run_probe(RELOAD_AND_COST, request, checkout.package, python, SECONDS_PER_MODEL * len(cases))
    except ProbeFailure as failure:
        for case in (*saved, *measured):
            case.unchecked["reload and cost"] = failure.error
        return
    for case, fault in zip(saved, answer["reloads"], strict=True):
        case.judge_reload(fault)
    for case in measured:
        case.cost = answer["costs"][configs.index(case.subject.model.config)]
        if case.subject.base:
            case.base_cost = answer["costs"][configs.index(case.subject.base.config)]


def _export_and_run(checkout: Checkout, jobs: list[ExportJob], python: Path) -> list[ExportOutcome]:
    try:
        return run_probe(
            EXPORT_AND_RUN, ExportRequest(jobs=jobs), checkout.package, python, SECONDS_PER_EXPORT * len(jobs)
        )
    except ProbeFailure as failure:
        if len(jobs) == 1:
            return [{"verdict": "export", "row": None, "detail": failure.error}]
    # One converter has brought the process down, and the other exports deserve an answer.
    return [_export_and_run(checkout, [job], python)[0] for job in jobs]

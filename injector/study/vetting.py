"""Put every model through `check` before hours are spent on it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from yoloinject.check.examine import Settings, Subject, check_models
from yoloinject.checkout.checkout import Checkout
from yoloinject.console import warn
from yoloinject.errors import Refusal
from yoloinject.model.lookup import Model, load_model
from yoloinject.study.folder import Record


def vet(models: Sequence[Model], arguments: Record, checkout: Checkout, python: Path) -> None:
    size = arguments.get("imgsz")
    settings = Settings(
        size=size if isinstance(size, int) else Settings.size, batch=arguments.get("batch", Settings.batch)
    )
    reports = check_models(
        checkout, [Subject(model, base=_base(checkout, model)) for model in models], python, settings
    )
    findings = [(model, finding) for model, report in zip(models, reports, strict=True) for finding in report.findings]
    if faults := [f"{model.name}: {finding}" for model, finding in findings if not finding.warning]:
        raise Refusal("\n".join(faults))
    for model, finding in findings:
        warn(f"{model.name}: {finding}")


def _base(checkout: Checkout, model: Model) -> Model | None:
    with contextlib.suppress(Refusal):  # it may have been moved since the variant was written
        return load_model(checkout, model.base) if model.base else None
    return None
